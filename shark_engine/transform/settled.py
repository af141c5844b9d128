"""What a series has settled about its columns, so that each of its jobs reads them in the same way."""

from typing import NamedTuple

from pydantic import BaseModel, Field

from shark_engine.columns.readings import Readings
from shark_engine.transform.known_templates import KnownTemplates

#: So many columns of templates are remembered, and as many of addresses.
MAX_DERIVED = 32


class Tail(NamedTuple):
    is_heavy: bool  # so that the feature is put on a logarithmic scale
    cells: int  # from which that was judged


class Settled(BaseModel):
    """It is stored in a series' `memory.json`. A job assigns new fields to a copy, and changes none."""

    columns: Readings = Field(default={}, description="Of the source columns.")
    tails: dict[str, Tail] = Field(default={}, description="Of the numeric features.")
    templates: dict[str, KnownTemplates] = Field(default={}, description="By the column that each makes.")
    addresses: list[str] = Field(default=[], description="The columns of addresses that were derived.")
