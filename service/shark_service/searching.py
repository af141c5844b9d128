"""The parameters that find jobs and series by name and by date."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated

from pydantic import AwareDatetime, Field, ValidationInfo, WithJsonSchema, field_validator

from shark_service import messages
from shark_service.context import PageQuery
from shark_service.intake.file_names import MAX_NAME_CHARACTERS

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
#: A `+` that was not escaped in the URL arrives as a space.
_TIME = rf"({_DATE}[T ][0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}(?:\.[0-9]+)?)(Z|[-+ ][0-9]{{2}}:[0-5][0-9])"
_FORMATS = [{"type": "string", "format": "date"}, {"type": "string", "format": "date-time"}]
DateOrTime = Annotated[AwareDatetime, WithJsonSchema({"anyOf": _FORMATS})]


class SearchQuery(PageQuery):
    search: str | None = Field(
        default=None,
        max_length=MAX_NAME_CHARACTERS,
        description="Plain text in a job's file name or series name, in any case; or its id.",
    )
    since: DateOrTime | None = Field(
        default=None, description="The start of the period: a date in UTC, or an RFC 3339 time."
    )
    until: DateOrTime | None = Field(
        default=None, description="Likewise, its end. A date includes that whole day."
    )

    @field_validator("since", "until", mode="before")
    @classmethod
    def _as_time(cls, value: object, info: ValidationInfo) -> object:
        """Pydantic alone would take a number, such as a year, for Unix seconds."""
        if not isinstance(value, str):
            return value
        with suppress(ValueError):
            if re.fullmatch(_DATE, value):
                time_of_day = time.max if info.field_name == "until" else time.min
                return datetime.combine(date.fromisoformat(value), time_of_day, UTC)
            match = re.fullmatch(_TIME, value.upper())
            if match:
                return datetime.fromisoformat(match[1] + match[2].replace(" ", "+"))
        raise ValueError(messages.NOT_A_DATE_OR_TIME)
