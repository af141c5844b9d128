"""The fields of Windows events in XML, under flat names.

The elements are those of Microsoft's event schema (learn.microsoft.com, "SystemPropertiesType Complex Type")
and of Winlogbeat's `sys/winevent/event.go`. Data without a name is `param1` and so on, as in Winlogbeat.
"""

import numpy as np
import polars as pl

from shark_engine.tables.windows.markup import attributes_of, decoded, elements_of, local_name

# Attributes of System that have a name of their own. The others are dotted, as `Execution.ProcessID` is.
_SYSTEM_ATTRIBUTES = {
    "Provider.Name": "Provider",
    "Provider.Guid": "ProviderGuid",
    "Provider.EventSourceName": "EventSourceName",
    "EventID.Qualifiers": "Qualifiers",
    "TimeCreated.SystemTime": "TimeCreated",
    "Correlation.ActivityID": "ActivityID",
    "Correlation.RelatedActivityID": "RelatedActivityID",
    "Security.UserID": "UserID",
}
_SYSTEM_ELEMENTS = [
    "EventID",
    "Version",
    "Level",
    "Task",
    "Opcode",
    "Keywords",
    "EventRecordID",
    "Channel",
    "Computer",
]
# Data of such a name goes under its section's, whether or not the event has the other field. So a column
# means the same in every event. Case is ignored, as it is by many query languages.
_RESERVED = [name.lower() for name in (*_SYSTEM_ELEMENTS, *_SYSTEM_ATTRIBUTES.values(), "Message")]
_CODES = ("Version", "Level", "Task", "Opcode", "Qualifiers")
_DATA_SECTIONS = ["EventData", "UserData"]
_NAME_ATTRIBUTE = r"""\sName\s*=\s*["']([^"']+)["']"""
_SECTION_DEPTH = 1


def xml_pairs(events: pl.Series) -> pl.DataFrame:
    """Return the `row`, `key` and `value` of each field that is not empty. A damaged event has none."""
    elements, kinds = _with_kinds(events)
    fields = pl.concat([_from_text(kinds), _from_attributes(kinds)], how="diagonal").drop_nulls("key")
    pairs = elements.join(fields, on="kind", maintain_order="left_right")
    if fields["is_unnamed"].any():
        numbered = pl.format("param{}", pl.col("is_unnamed").cum_sum().over("row"))
        pairs = pairs.with_columns(key=pl.when("is_unnamed").then(numbered).otherwise("key"))
    values = decoded(pairs["value"].fill_null(pairs["text"]))  # a kind has only its attributes' values
    return pairs.select("row", "key", value=values).filter(pl.col("value") != "")


def codes_among(columns: list[str]) -> list[str]:
    """Return the columns of numbers that the schema defines as codes, which their names alone do not show."""
    return [name for name in columns if name in _CODES]


def _with_kinds(events: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the `row`, `text` and `kind` of the elements in sections, such as System, and the kinds.

    Elements of one kind have the same `tag`, `section` and `has_text`, and so fields of the same names.
    """
    rows, depths, texts, codes, tags = elements_of(events)
    is_section = depths == _SECTION_DEPTH
    sections = np.append(0, codes[is_section]).take(is_section.cumsum())
    elements = pl.DataFrame({"row": rows, "text": texts, "tag": codes, "section": sections})
    is_inside = pl.Series(depths > _SECTION_DEPTH) | pl.Series(is_section) & (texts != "")
    has_text = pl.col("text").is_not_null()
    kind = (pl.col("section") * len(tags) + pl.col("tag")) * 2 + has_text  # one number for the three
    elements = elements.filter(is_inside).with_columns(kind=kind)
    kinds = elements.unique("kind").select(
        "kind",
        tag=pl.lit(tags).gather("tag"),
        section=local_name(pl.lit(tags)).gather("section"),
        has_text=has_text,
    )
    return elements.select("row", "text", "kind"), kinds


def _from_text(kinds: pl.DataFrame) -> pl.DataFrame:
    """Return the `key` under which the text of each `kind` goes, and whether it `is_unnamed`."""
    # An empty element counts too, since it takes a place among data without names.
    kinds = kinds.filter(pl.col("has_text") | pl.col("tag").str.starts_with("Data"))
    section = pl.col("section")
    element = local_name(pl.col("tag"))
    name = pl.when(section != "System").then(pl.col("tag").str.extract(_NAME_ATTRIBUTE)).fill_null(element)
    kinds = kinds.with_columns(name=decoded(kinds.select(name).to_series()))
    name = pl.col("name")
    is_data = section.is_in(_DATA_SECTIONS) & ~name.str.to_lowercase().is_in(_RESERVED)
    is_flat = is_data | (section == "System") | (section == name)
    is_flat |= (section == "RenderingInfo") & (name == "Message")
    return kinds.select(
        "kind",
        key=pl.when(is_flat).then(name).otherwise(section + "." + name),
        is_unnamed=(section == "EventData") & (name == "Data") & ~pl.col("tag").str.contains(_NAME_ATTRIBUTE),
    )


def _from_attributes(kinds: pl.DataFrame) -> pl.DataFrame:
    """Return the attributes in System and UserData. Elsewhere they only name or describe the text."""
    holders = kinds.filter(pl.col("section").is_in(["System", "UserData"]))
    found = attributes_of(holders.with_columns(element=local_name(pl.col("tag"))))
    # A Name beside text is the name of that text.
    is_name = (pl.col("attribute") == "Name") & (pl.col("section") == "UserData") & pl.col("has_text")
    key = (pl.col("element") + "." + pl.col("attribute")).replace(_SYSTEM_ATTRIBUTES)
    return found.filter(~is_name).select("kind", key=key, value="text")
