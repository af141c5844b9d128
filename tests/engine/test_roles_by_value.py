"""Roles that a column's values show, where its name is silent or misleads."""

from datetime import datetime

import polars as pl
import pytest

from shark_engine.columns.roles import resolve_columns
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, from_frame, read_table
from shark_engine.tables.typing.times import read_times

N = 60
SIZES = [(i * 37) % 101 + 0.5 for i in range(N)]
SCATTERED = [40000 + (i * 7919) % 20000 for i in range(N)]


def cycle(*values):
    return [values[(i * 7) % 11 % len(values)] for i in range(N)]


def table(**columns):
    return from_frame(pl.DataFrame({**columns, "size": SIZES}))


def roles(**columns):
    return resolve_columns(table(**columns), Spec(k=2))


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("dp", cycle(443, 53, 80, 22), "category"),
        ("Zielport", cycle(443, 53, 80, 8080), "category"),
        ("pr", cycle(6, 17, 1), "category"),
        ("sc", cycle(200, 404, 302, 500), "category"),
        ("evt", cycle(4624, 4625, 4688, 1102), "category"),
        ("dns.flags.rcode", cycle(0, 2, 3), "category"),
        ("vlan", cycle(10, 20, 300), "category"),
        ("dst_as", cycle(15169, 8075, 13335), "category"),
        ("AutonomousSystemNumber", cycle(15169, 8075, 13335), "category"),
        ("Id", cycle(1, 3, 11, 22), "category"),
        ("UserId", cycle("ana", "bo", "cy"), "category"),
        ("uid", cycle("CHhAvVGS1DHFjwGM9", "ClEkJM2Vm5giqnMf4h"), None),
        ("wait", [20 + (i * 13) % 450 for i in range(N)], "number"),  # passes through 80 and 443
        ("bytes", cycle(443, 53, 80), "number"),
        ("", [*range(N // 2)] * 2, None),
        ("__index_level_0__", [3 * i for i in range(N)], None),
        ("EventKey", SCATTERED, None),
        ("ticket", [7_000_000_000 + 104_729 * ((i * 17) % N) for i in range(N)], None),
        ("Made", [f"/Date({1_715_000_000_000 + 977 * i})/" for i in range(N)], None),
        ("Logged", [45_426.25 + i / 977 for i in range(N)], None),
        ("lastLogon", [133_600_000_000_000_000 + 10**9 * i for i in range(N)], None),
        ("d", [20_240_501 + i % 28 for i in range(N)], None),
    ],
)
def test_codes_are_categories_and_keys_and_dates_are_no_features(name, values, use):
    assert {**roles(**{name or "column_1": values}).uses, "size": None}.get(name or "column_1") == use


def test_random_numbers_beside_a_port_are_the_other_ends_port():
    assert set(roles(sp=SCATTERED, dp=cycle(443, 53, 80)).uses) == {"dp", "size"}
    assert set(roles(sp=SCATTERED).uses) == {"sp", "size"}


@pytest.mark.parametrize(
    "cell", ["/Date(1715688000000)/", "/Date(1715688000000+0200)/", 45426.5, 133601616 * 10**9]
)
def test_dates_as_windows_and_spreadsheets_keep_them(cell):
    assert read_times(pl.Series("at", [cell]), ReadOptions()).values[0] == datetime(2024, 5, 14, 12)


@pytest.mark.parametrize(
    "columns",
    [
        {"target": cycle("ana@example.org", "bo@example.org")},
        {"target": cycle("wiki", "mail", "crm"), "actor.name": cycle("ana", "bo")},
        {"Target": cycle("/etc/passwd", "/var/log/auth.log")},
        {"MandatoryLabel": cycle("S-1-16-8192", "S-1-16-12288")},
        {"SensitivityLabel": cycle("Public", "Internal", "Secret")},
    ],
)
def test_what_an_event_acts_on_is_no_label(columns):
    found = roles(**columns)
    assert found.truth is None
    assert next(iter(columns)) in found.uses


def test_true_labels_are_still_held_out():
    assert roles(target=cycle("setosa", "virginica")).truth is not None
    assert roles(target=cycle("benign", "scan"), source=cycle("a", "b")).truth is not None
    assert "flow_label" not in roles(flow_label=cycle("benign", "DDoS")).uses


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (cycle("TCP", "tcp", "tcp", "UDP", "Udp"), 2),
        (cycle("CORP\\Ana", "corp\\ana", "CORP\\bo"), 2),
        (cycle("PowerShell.exe", "powershell.exe", "CMD.EXE", "cmd.exe"), 2),
        (cycle("ShADadFf", "ShADadfF", "Dd", "D", "d", "S"), 6),
    ],
)
def test_letter_case_counts_only_where_it_is_the_meaning(values, levels):
    assert roles(a=values).features["a"].n_unique() == levels


def test_a_declared_category_keeps_its_case():
    found = resolve_columns(table(a=cycle("R", "r")), Spec(k=2, categorical=["a"]))
    assert found.features["a"].n_unique() == 2


def test_new_rows_are_read_as_the_model_s_were(tmp_path):
    rows = ["tcp;6;1 KB"] * 20 + ["icmp;1,17;2 MB"] * 20
    (path := tmp_path / "a.csv").write_text("\n".join(["kind;ip.proto;sent", *rows]))
    model = cluster(read_table(path), Spec(k=2)).model
    (path := tmp_path / "b.csv").write_text("kind;ip.proto;sent\nICMP;1,17;2048 KB\n")
    new = model.columns_of(model.read(path)).frame
    assert new.row(0) == ("ICMP", ["1", "17"], 2**21)
    assert model.features[0].codes(new["kind"])[0] == model.features[0].levels.index("icmp")
