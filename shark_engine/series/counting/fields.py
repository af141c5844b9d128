"""Which columns a series counts, and how it reads each of them."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Literal

import polars as pl
from pydantic import BaseModel

from shark_engine.columns import kinds
from shark_engine.columns.actors import names_who
from shark_engine.columns.conversion import present
from shark_engine.columns.names import hint, names_a_process_or_session, names_a_transient_id
from shark_engine.columns.roles import NAMED_IN_IGNORE, SECOND_LABEL
from shark_engine.columns.sampling import even_sample
from shark_engine.result import Column
from shark_engine.tables.typing.cells import is_missing
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.transform.recipe import Recipe

#: A cell's value; an amount's power of ten; or the domain that a host name is in.
Reading = Literal["value", "magnitude", "domain"]

#: Each field costs a pass over the rows, and room in the memory.
_MOST_FIELDS = 100
_VALUE_KINDS = ("category", "boolean", "protocol", "port", "text", "ip_address", "mac_address", "hash")
#: A column that is left out of the features for one of these reasons is not compared either.
_NOT_COMPARED = (
    NAMED_IN_IGNORE,
    SECOND_LABEL,
    kinds.SOURCE_PORT.reason,
    kinds.EPHEMERAL_PORT.reason,
    kinds.SOURCE_FILE.reason,
)
#: A template with so many words is that of a message, and not of a path or a name.
_SENTENCE_WORDS = 3
_HOST_NAME = r"(?i)^([\w-]+\.){2,}[a-z][a-z0-9-]+\.?$"


class Field(BaseModel, frozen=True):
    column: str
    reading: Reading = "value"
    is_who: bool = False  # an address, a host or a user, as opposed to what was done
    is_template: bool = False

    @property
    def name(self) -> str:
        return f"{self.reading}:{self.column}"


def field_id(name: str) -> int:
    """Return the number under which a field, or a pair of fields, is stored."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


def fields_of(
    frame: pl.DataFrame, columns: list[Column], recipe: Recipe, remembered: Mapping[str, Field]
) -> list[Field]:
    """Return the fields of a job's rows. The series has counted the `remembered` ones, given by name."""
    is_left_out = {column.name: _is_left_out(column) for column in columns}
    kind_names = {column.name: column.kind for column in columns}
    fields = []
    for cells in frame:
        name = cells.name
        source = name.removesuffix(".top") if recipe.rollup else name
        origin = source.rpartition(".")[0] if source in recipe.derived else source
        if is_left_out.get(name) or is_left_out.get(origin) or cells.dtype.is_nested() or not cells.count():
            continue
        if source in recipe.templates:
            fields.append(Field(column=name, is_template=True))
        elif (
            recipe.rollup
            and name.endswith(".distinct")
            and kind_names.get(name.removesuffix("distinct") + "top") == "ip_address"
        ):
            fields += [
                Field(column=name),
                Field(column=name, reading="magnitude"),
            ]  # a second address is news
        elif source in recipe.time_parts:
            if name in kind_names and kind_names[name] in kinds.CYCLES:
                fields.append(Field(column=name))
        elif not _holds_messages(frame, name, recipe, remembered):
            fields += _fields_of_column(cells, source, kind_names.get(name, "constant"), remembered)

    def priority(field: Field) -> tuple[bool, bool, int]:
        return field.name not in remembered, field.reading == "magnitude", frame[field.column].null_count()

    kept = set(sorted(fields, key=priority)[:_MOST_FIELDS])
    return [field for field in fields if field in kept]


def _is_left_out(column: Column) -> bool:
    return column.role == "label" or (column.role == "ignored" and column.reason.endswith(_NOT_COMPARED))


def _holds_messages(frame: pl.DataFrame, name: str, recipe: Recipe, remembered: Mapping[str, Field]) -> bool:
    """Return whether a column's cells are a few sentences with values filled in, so that only those count."""
    template = f"{name}.template"
    if Field(column=template).name in remembered:  # it stays as the series first read it
        return Field(column=name).name not in remembered
    if template not in recipe.templates or template not in frame or not frame[template].count():
        return False
    templates = even_sample(frame[template].drop_nulls())
    are_sentences = templates.str.count_matches(r"\p{L}{2,}").ge(_SENTENCE_WORDS).sum() > len(templates) / 2
    return are_sentences and even_sample(frame[name].drop_nulls()).n_unique() > 2 * templates.n_unique()


def _fields_of_column(
    cells: pl.Series, source: str, kind: str, remembered: Mapping[str, Field]
) -> list[Field]:
    is_constant = kind == "constant"
    earlier = [field for field in remembered.values() if field.column == cells.name]
    if is_constant and earlier and (cells.dtype == pl.String) == (earlier[0].reading == "value"):
        return earlier
    if is_constant:
        kind = _kind_of_constant(cells.alias(source))
    is_who = kind in ("ip_address", "mac_address") or names_who(source)
    value = Field(column=cells.name, is_who=is_who)
    magnitude = Field(column=cells.name, reading="magnitude")
    if kind == "number":
        return [value] if is_constant and value.name in remembered else [magnitude]
    if names_a_transient_id(source) or names_a_process_or_session(source) or hint(source) == "source_port":
        return []
    is_name = kind == "identifier" and (
        is_who or (cells.dtype == pl.String and not _names_rows(cells, source))
    )
    is_name = is_name or value.name in remembered
    if kind not in _VALUE_KINDS and not is_name:
        return []
    domain = Field(column=cells.name, reading="domain")
    if cells.dtype == pl.String and (domain.name in remembered or _holds_host_names(cells)):
        return [value, domain]
    return [value]


def _kind_of_constant(cells: pl.Series) -> str:
    """Return the kind that a column's one value has. It may be a number among markers of missing ones."""
    known = present(cells)
    if known.dtype == pl.String and is_missing(known).any():
        known = known.filter(~is_missing(known))
        numbers = known.cast(pl.Float64, strict=False)
        known = known if numbers.has_nulls() else numbers
    if known.is_empty():
        return kinds.EMPTY.name
    return kinds.classify(even_sample(known), first=False, unnamed=False).name


def _names_rows(cells: pl.Series, name: str) -> bool:
    """Return whether it is called an id, and has so many values that they stand for rows."""
    sample = even_sample(cells.drop_nulls())
    return names_an_id(name) and sample.n_unique() > len(sample) / 2


def _holds_host_names(cells: pl.Series) -> bool:
    sample = even_sample(cells.drop_nulls())
    return sample.str.contains(_HOST_NAME).sum() > len(sample) / 4
