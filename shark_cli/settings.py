"""The settings that a command runs with."""

from typing import Any

from pydantic import ValidationError

from shark_cli import messages
from shark_store.settings import Settings


def settings_from(**options: Any) -> Settings:
    """Return the environment's settings, overridden by the options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = [{"setting": str(fault["loc"][0]), "reason": fault["msg"]} for fault in error.errors()]
        raise messages.settings_invalid(faults=faults) from None
