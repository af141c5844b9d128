"""A cell comes back as it was sent, and a condition finds exactly the rows that have it."""

import csv
import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from shark_engine.errors import InputError
from shark_engine.job.run import cluster
from shark_engine.results.export import LabelOptions, write_labels
from shark_engine.results.rule_files import RuleOptions, write_rules
from shark_engine.results.rule_source import source_of_rows
from shark_engine.series.memory import Memory
from shark_engine.series.past import Past
from shark_engine.spec import Spec
from shark_engine.tables import from_frame, read_table
from shark_engine.tables.io import source
from tests.engines.sqlite import sqlite_engine
from tests.following import following

NUMBERS = [str(number) for number in (*range(0, 120, 3), -4, 0.5, 12.25)]
KINDS = {
    "agent": ["007", "07", "7", "02139", "2139", "0"],
    "postcode": ["02139", "10115", "90210", "00501"],
    "version": ["1.1", "1.10", "1.2", "1.20", "2.0.1"],
    "app": ["1.9", "1.10", "1.1"],
    "account": ["89440000000000000011", "89440000000000000012", "18446744073709551616"],
    "phone": ["+4915112345678", "+14155550100", "4915112345678"],
    "quantity": [*NUMBERS, "1 OR 1=1", "N/A", "?", "null", "-", "<script>", "99999999999999999999"],
    "user": ["null", "Nan", "NULL", "None", "n/a", "admin", " admin", "admin ", "Admin", "inf", "=1+1"],
    "answer": ["yes", "Yes", "NO", "no", "N/A"],
    "flag": ["True", "FALSE", "T", "F"],
    "note": ['say "hi"', "a,b", "a;b", "naïve", "日本", "0x1F", "3E571", "#N/A", "\\N"],
}


def rows_of(columns):
    return [list(columns), *zip(*columns.values(), strict=True)]


def delimited(delimiter):
    def write(columns):
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows_of(columns))
        return text.getvalue().encode()

    return write


def parquet(columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


def workbook(columns):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows_of(columns)):
            sheet.write_row(at, 0, row)
    return file.getvalue()


def pairs(columns):
    names, *rows = rows_of(columns)
    quoted = ([json.dumps(cell, ensure_ascii=False) for cell in row] for row in rows)
    return "\n".join(" ".join(map("=".join, zip(names, row, strict=True))) for row in quoted).encode()


FORMATS = {
    "csv": delimited(","),
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "json": lambda columns: pl.DataFrame(columns).write_json().encode(),
    "jsonl": lambda columns: pl.DataFrame(columns).write_ndjson().encode(),
    "parquet": parquet,
    "xlsx": workbook,
    "key_value": pairs,
}


def table_of(columns, format="csv"):
    rows = len(next(iter(columns.values())))
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(FORMATS[format]({"size": [row * 37 % 101 + 0.5 for row in range(rows)], **columns}))
        return read_table(path)


def run(columns, format="csv", **fields):
    return cluster(table_of(columns, format), Spec(**{"k": 2, "restarts": 1} | fields))


def labels(outcome, **options):
    return json.loads(b"".join(write_labels(outcome.job_labels(), LabelOptions(**options))))


def cells(outcome, name):
    return [label["values"][name] for label in labels(outcome, columns=["*"])]


def found(outcome, **condition):
    return [label["row"] for label in labels(outcome, where=json.dumps(condition))]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=3, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = draw(st.integers(12, 80))
    pools = [KINDS[name] for name in names]
    pools = [rng.choice(pool, rng.integers(2, len(pool) + 1), replace=False) for pool in pools]
    return {name: rng.choice(pool, rows).tolist() for name, pool in zip(names, pools, strict=True)}


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(tables())
def test_any_cell_comes_back_and_is_found(format, columns):
    outcome = run(columns, format)
    for name, sent in columns.items():
        back = cells(outcome, name)
        assert [
            cell if isinstance(cell, str) else json.dumps(cell).removesuffix(".0") for cell in back
        ] == sent
        for cell in list(dict.fromkeys(back))[:6]:
            assert found(outcome, **{name: cell}) == [row for row, one in enumerate(back) if one == cell]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["agent", "postcode", "version", "app", "account", "phone"])
def test_codes_are_levels_and_keys_of_their_own(name):
    sent = KINDS[name] * 20
    assert cells(run({name: sent}), name) == sent
    assert sorted(label["id"] for label in labels(run({name: sent}, group_by=[name]))) == sorted(KINDS[name])
    assert {one.name: one.kind for one in run({name: sent}).result.columns}[name] != "number"


@pytest.mark.parametrize("stray", ["1 OR 1=1", "N/A", 'x"y', "99999999999999999999"])
def test_numbers_beside_a_stray_cell_stay_numbers(stray):
    outcome = run({"quantity": [stray, "1,200", *map(str, range(1, 99))]})
    assert cells(outcome, "quantity") == [stray, 1200, *range(1, 99)]
    assert "quantity" in [one.name for one in outcome.result.features if one.transform != "one-hot"]
    assert found(outcome, quantity=stray) == [0]
    assert found(outcome, quantity={"gt": 97, "lt": 5000}) == [1, 99]
    assert found(outcome, quantity={"missing": True}) == [0] * (stray == "N/A")
    examples = [one for group in outcome.result.clusters for one in group.examples if one.row > 1]
    assert all(one.values["quantity"] == one.row - 1 for one in examples)


def test_a_rule_on_such_numbers_is_exported():
    cells = ["?", *(str(row + 5000 * (row % 2)) for row in range(99))]
    outcome = run({"bytes": cells}, features=["bytes"])
    source = source_of_rows(outcome.kept, outcome.model.recipe)
    text = write_rules(outcome.result, lambda: source, RuleOptions(format="sql"))
    assert "Not exported" not in text
    with sqlite_engine() as engine:
        engine.load("events", pl.DataFrame({"bytes": cells}))
        keys = [key for (key,) in engine.query(f"SELECT {text} FROM events")]
    large = set(keys[2::2])
    assert len(large) == 1
    assert large.isdisjoint([None, keys[0], *keys[1::2]])


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("rating", ["1.10", "2.50", "3.00"], [1.1, 2.5, 3]),
        ("price", ["1.1", "1.10", "2"], [1.1, 1.1, 2]),
        ("gpa", ["3.5", "3.50", "3.75"], [3.5, 3.5, 3.75]),
        ("odds", ["0.05", "0.10", "0.2"], [0.05, 0.1, 0.2]),
        ("cross_section", ["1.10", "2.50"], [1.1, 2.5]),
        ("drift", ["+12345678", "-71198243"], [12345678, -71198243]),
        ("change", ["+5", "-3", "0"], [5, -3, 0]),
        ("boxes", ["１２", "３.５", "7"], [12, 3.5, 7]),
        ("up", ["true", "false"], [True, False]),
    ],
)
def test_plainly_written_values_are_typed(name, sent, expected):
    assert cells(run({name: sent * 10}), name) == expected * 10


def test_padded_hours_are_numbers_to_the_model_and_text_in_the_labels():
    sent = [f"{hour:02}" for hour in range(24)] * 3
    outcome = run({"hour": sent})
    assert cells(outcome, "hour") == sent
    assert {one.name: one.kind for one in outcome.result.columns}["hour"] == "number"


def test_a_user_named_null_is_not_missing():
    outcome = run({"user": ["null", "Nan", "", "amara", "bjorn", "?"] * 5})
    assert found(outcome, user={"missing": True}) == list(range(2, 30, 6))


def test_padding_is_one_level_to_the_model():
    outcome = run({"user": ["admin", " admin", "bjorn"] * 20}, categorical=[])
    (user,) = [one for one in outcome.model.features if one.name == "user"]
    assert user.levels == ["admin", "bjorn"]
    assert found(outcome, user=" admin") == list(range(1, 60, 3))


@pytest.mark.parametrize("layout", [" {}", "{} ", "{:<6}", "{:>6}"])
def test_padding_that_lays_a_file_out_is_no_part_of_a_cell(layout):
    sent = ["tcp", "udp", "icmpv6"] * 10
    assert cells(run({"proto": list(map(layout.format, sent))}), "proto") == sent


def test_a_code_late_in_a_large_file_is_kept(monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 256)
    sent = [str(10_000 + row * 7919 % 80_000) for row in range(60_000)] + ["02139"]
    assert table_of({"postcode": sent}).frame["postcode"].to_list() == sent


def test_an_address_in_any_spelling_is_one_host():
    sent = ["2001:db8::9", "2001:0DB8:0:0:0:0:0:9", "192.0.2.1", "::ffff:192.0.2.1", "fe80::1"] * 12
    outcome = run({"dst_ip": sent}, k=1)
    assert cells(outcome, "dst_ip") == sent
    assert found(outcome, dst_ip="2001:db8:0::9") == [row for row in range(60) if row % 5 < 2]
    assert outcome.result.clusters[0].context[0].distinct == 3
    groups = labels(run({"dst_ip": sent}, group_by=["dst_ip"]))
    assert [label["id"] for label in groups] == ["2001:db8::9", "192.0.2.1", "fe80::1"]


def test_a_grouped_model_reads_flags_and_stray_cells_as_its_job_did():
    columns = {
        "host": [f"h{row % 12}" for row in range(240)],
        "ok": ["yes" if row % 12 < 6 else "no" for row in range(240)],
        "bytes": ["-", *(f"{row % 12 * 100},5" for row in range(1, 240))],
    }
    outcome = run(columns, group_by=["host"])
    predicted = outcome.model.predict(
        pl.DataFrame(columns).with_columns(size=table_of(columns).frame["size"])
    )
    assert predicted.labels["distance"].to_list() == pytest.approx(
        outcome.labels["distance"].to_list(), abs=1e-4
    )


@pytest.mark.parametrize("fields", [{}, {"categorical": ["agent"]}])
def test_a_series_that_remembered_7_does_not_report_007(fields):
    def night(agents, memory, **own):
        table = table_of({"agent": [agents[row % len(agents)] for row in range(300)]})
        outcome = following(Past(memory), table, k=2, **own)
        return outcome, outcome.memory

    _, memory = night(["7", "12", "30"], Memory(), **fields)
    memory = Memory(
        memory.info.model_copy(update={"keeps_spellings": False, "has_counts": False}),
        memory.known,
        memory.samples,
    )
    for agents in (["007", "012", "030"], ["07", "012", "030"]):
        outcome, memory = night(agents, memory)
        assert outcome.result.novelties == []
    outcome, _ = night(["007", "012", "030"] * 9 + ["099"], memory)
    assert [one.size for one in outcome.result.novelties] == [10]


def test_an_earlier_series_of_numbers_alone_goes_on():
    table = table_of({"bytes": [row % 2 * 900 + row for row in range(90)]})
    memory = following(Past(), table, k=2).memory
    memory = Memory(
        memory.info.model_copy(update={"keeps_spellings": False, "has_counts": False}),
        memory.known,
        memory.samples,
    )
    outcome = following(Past(memory), table, k=2)
    assert outcome.result.novelties == []


AMOUNTS = [1200.5, -80.25, 0, 45000, 7.75] * 8


def accounting(sign):
    return lambda x: f" {sign}-   " if x == 0 else f" {sign}({-x:,.2f})" if x < 0 else f" {sign}{x:,.2f} "


def european(x):
    return f"{x:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "written",
    [
        accounting("$"),
        accounting("£"),
        lambda x: "$-" if x == 0 else f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
        lambda x: "- €" if x == 0 else f"{european(x)} €",
        lambda x: f"R$ {european(x)}",
        lambda x: f"{european(x)} zł",
        "USD {:,.2f}".format,
        "{:.2f} CHF".format,
        "₹{:,.2f}".format,
        lambda x: f"{x} USD" if x > 100 else f"${x}",
        "{} kg".format,
        "{}円".format,
        "Rs. {}".format,
        "CAD {:.2f}".format,
        "{}V".format,
        lambda x: f"{x} kg" if x == 7.75 else f"{1000 * x:.0f} g",
        "{}cm".format,
        "{} g".format,
        "{} °C".format,
        "{} kWh".format,
        "{} m²".format,
        "{} widgets".format,
        lambda x: f"{european(x)} l",
        lambda x: f"{1000 * x:.0f} g" if x == 7.75 else f"{x} kg",
    ],
)
def test_amounts_keep_their_value_in_a_currency_or_a_shared_unit(written):
    outcome = run({"figure": list(map(written, AMOUNTS))})
    assert cells(outcome, "figure") == pytest.approx(AMOUNTS)
    assert [one.code for one in outcome.result.warnings if one.column == "figure"] == []


@pytest.mark.parametrize(
    ("one", "other", "named"),
    [
        ("${}", "€{}", "$€"),
        ("{} USD", "{} CAD", ["USD", "CAD"]),
        ("{} kg", "{} km", ["kg", "km"]),
        ("{} ms", "{} KB", ["ms", "KB"]),
    ],
)
def test_amounts_that_cannot_be_added_up_are_named_and_kept(one, other, named):
    sent = [(one if row % 9 else other).format(row * 3) for row in range(90)]
    outcome = run({"figure": sent})
    (message,) = [warning.message for warning in outcome.result.warnings if warning.code == "mixed_units"]
    assert all(repr(unit) in message for unit in named)
    assert cells(outcome, "figure") == sent
    with pytest.raises(InputError, match="cannot be added up"):
        run({"figure": sent}, numeric=["figure"])


@pytest.mark.parametrize(
    "sent",
    [
        ["12A", "7F", "3L"],
        ["200 OK", "201 OK", "204 OK"],
        ["404 error", "500 error", "503 error"],
        ["SAR-1000", "SAR-1007"],
        ["CAD00001", "CAD00002"],
        ["PHP 8.1", "PHP 7.4"],
        ["+44", "44", "+1"],
        ["1 Jan", "2 Jan", "9 Jan"],
        ["4 Main", "9 Elm", "5 Oak"],
    ],
)
def test_names_that_start_with_a_number_have_no_unit(sent):
    assert cells(run({"place": sent * 10}), "place") == sent * 10


def test_new_rows_must_be_in_the_models_unit():
    model = cluster(
        from_frame(pl.DataFrame({"load": [f"{row * 7 % 60} kg" for row in range(60)]})), Spec(k=2)
    ).model
    assert model.predict(pl.DataFrame({"load": ["3 kg", "58"]})).labels["cluster"].n_unique() == 2
    with pytest.raises(InputError, match="'lb', but the model's was in 'kg'"):
        model.predict(pl.DataFrame({"load": ["3 lb"]}))
