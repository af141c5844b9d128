"""The fields that a Windows event's message lists, one to a line, under the headings of sections."""

import polars as pl

from shark_engine.tables.headers import MAX_PREFIX_LENGTH
from shark_engine.tables.windows.named_lines import LineSyntax, named_values

_WORD = r"[0-9A-Za-z_()/\x{c0}-\x{10ffff}-]+"
#: A few words that begin with a capital. More would be a sentence.
NAME = rf"\p{{Lu}}{_WORD}(?: {_WORD}){{0,5}}"
_MAX_NAME_LENGTH = 64
# A list, such as of privileges, goes on in lines that are indented to its first value.
_FIELDS = LineSyntax(":", rf"^[ \t]*{NAME} ?:", continuation=r"^ *\t\t[^:]*$")
# An event has these in several sections, as for the account that acts and the one that is acted on.
_IN_SECTIONS = ["Security ID", "Account Name", "Account Domain", "Logon ID", "Logon GUID"]


def message_pairs(messages: pl.Series, header_names: list[str]) -> pl.DataFrame:
    """Return the `row`, `key` and `value` of each field.

    One that has any of the `header_names` is named after the message, so that a column has one meaning.
    """
    fields, names = named_values(messages, _FIELDS)
    fields = fields.filter(pl.col("value").str.contains(r"^(?:[ \t\n]|$)"))  # unlike in a path or a URL
    indents = names.str.len_bytes() - names.str.strip_chars_start().str.len_bytes()
    names = names.str.strip_chars()
    fields = fields.with_columns(pl.col("value").str.strip_chars(), indent=indents.gather(fields["code"]))

    row = pl.col("row")
    is_heading = (pl.col("value") == "") & (pl.col("indent").shift(-1) > pl.col("indent"))
    in_section = (pl.when(is_heading).then(row).forward_fill() == row) & (pl.col("indent") > 0)
    needs_section = in_section & names.is_in(_IN_SECTIONS).gather(fields["code"])
    heading = pl.when(is_heading).then("code").forward_fill()
    fields = fields.with_columns(section=pl.when(needs_section).then(heading))
    is_short = (names.str.len_chars() <= _MAX_NAME_LENGTH).gather(fields["code"])
    fields = fields.filter(is_short & (pl.col("value") != ""))

    keys = names.replace({name: f"{messages.name}.{name}" for name in header_names}).gather(fields["code"])
    rows = fields["section"].is_not_null().arg_true()
    sections = names.str.head(MAX_PREFIX_LENGTH).gather(fields["section"].gather(rows))
    sectioned = sections + "." + names.gather(fields["code"].gather(rows))
    return fields.select("row", key=keys.scatter(rows, sectioned), value="value")
