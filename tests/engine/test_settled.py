"""Columns and templates stay steady through a series."""

import numpy as np
import polars as pl
import pytest

from benchmarks.novelty import Nights
from benchmarks.synthetic import log_lines
from shark_engine.errors import InputError
from shark_engine.job.prepare import prepare
from shark_engine.model import Model
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_engine.transform import known_templates
from shark_engine.transform.known_templates import KnownTemplates, extend_templates
from shark_engine.transform.settled import Settled
from shark_engine.transform.shape import check_shape
from shark_engine.transform.templates import fit_templates

NAMES = ["alice", "bob", "carol", "dave", "erin", "frank"]
ROWS = 200
RNG = np.random.default_rng(0)
LIGHT = RNG.normal(100, 10, ROWS)
HEAVY = RNG.lognormal(3, 2, ROWS)


class Series:
    """Prepares one table after another, with what is settled stored between them."""

    def __init__(self):
        self.settled = Settled()

    def read(self, columns, **fields):
        """Return each column's kind, role and transform."""
        table = from_frame(pl.DataFrame(columns))
        before = self.settled.model_dump_json()
        self.description = prepare(table, Spec(k=2, **fields), settled=self.settled).description
        assert self.settled.model_dump_json() == before
        self.settled = Settled.model_validate_json(self.description.settled.model_dump_json())
        transforms = {encoder.name: encoder.transform for encoder in self.description.encoders["range"]}
        return {
            column.name: (column.kind, column.role, transforms.get(column.name))
            for column in self.description.columns
        }


def cycled(values, rows=ROWS):
    values = list(values)
    return [values[row % len(values)] for row in range(rows)]


def paths(count, rows=ROWS):
    return cycled([f"/usr/bin/tool{number}" for number in range(count)], rows)


def invalid(*names):
    return [f"Invalid user {name} from 192.0.2.1" for name in names]


def night_by_night(*nights):
    """Return each night's templates, and the template of each of its messages."""
    known = KnownTemplates()
    results = []
    for messages in nights:
        known, templates, column = extend_templates(known, pl.Series(messages))
        assert templates.apply(pl.Series(messages)).to_list() == column.to_list()
        results.append((templates, column.to_list()))
    return results


def test_a_message_keeps_its_template_when_later_ones_generalise_it():
    first, second, third = night_by_night(invalid("admin"), invalid("admin", *NAMES), invalid("zoe", "admin"))
    assert second[1] == ["Invalid user admin from <*>", *["Invalid user <*> from <*>"] * 6]
    assert third[1] == ["Invalid user <*> from <*>", "Invalid user admin from <*>"]
    assert [night[0].widened for night in (first, second, third)] == [[], ["Invalid user <*> from <*>"], []]


def test_known_templates_are_siblings_of_new_messages_and_a_new_kind_is_not_widened():
    _, (templates, column) = night_by_night(invalid(*NAMES[:3]), [*invalid("zoe"), "Disk sda is full"])
    assert column == ["Invalid user <*> from <*>", "Disk sda is full"]
    assert templates.widened == ["Invalid user <*> from <*>"]


def test_a_filter_on_a_template_of_the_series_is_not_refused_beforehand():
    table = from_frame(pl.DataFrame({"message": invalid("admin", *NAMES)}))
    spec = Spec(where={"message.template": "Invalid user admin from <*>"})
    check_shape(table, spec, in_series=True)
    with pytest.raises(InputError, match="leave none"):
        check_shape(table, spec)


def test_names_of_several_words_are_steady_too():
    people = ["Ana Maria", "Bo Chen", "Carl Diaz", "Dee Evans", "Eli Fox", "Gus Hill"]
    badges = [f"Badge of {person} was read" for person in people]
    _, second, third = night_by_night(badges[:1], badges[:5], badges[5:])
    assert second[1] == [badges[0], *["Badge of <*> was read"] * 4]
    assert third[1] == ["Badge of <*> was read"]


def test_the_first_job_of_a_series_has_the_templates_of_a_job_alone():
    lines, _ = log_lines(3000)
    assert night_by_night(lines)[0][1] == fit_templates(lines)[1].to_list()


@pytest.mark.parametrize("most_closed", [5, 1000])
def test_free_text_is_bounded_and_keeps_its_templates(monkeypatch, most_closed):
    monkeypatch.setattr(known_templates, "MAX_RULES", 60)
    monkeypatch.setattr(known_templates, "MAX_CLOSED", most_closed)
    rng = np.random.default_rng(1)
    words = [*NAMES, "Ana Maria", "Bo Chen", "Carl Diaz", "Dee Evans", "17", "the"]
    known = KnownTemplates()
    seen = {}
    for _ in range(25):
        messages = [" ".join(rng.choice(words, rng.integers(1, 6))) for _ in range(rng.choice([5, 80]))]
        messages += seen
        known, _, column = extend_templates(known, pl.Series(messages))
        for message, template in zip(messages, column, strict=True):
            assert seen.setdefault(message, template) == template
    assert len(known.rules) <= 60
    assert len(known.closed) <= most_closed


@pytest.mark.parametrize("fields", [{}, {"group_by": ["host"]}])
@pytest.mark.parametrize("cell", ["nothing to report", None])
def test_derived_columns_stay_when_the_text_is_constant_or_empty(cell, fields):
    series = Series()
    others = {"x": LIGHT, "host": cycled(NAMES)}
    series.read({"message": [f"Lost link {n} to 192.0.2.{n}" for n in range(ROWS)], **others}, **fields)
    series.read({"message": [cell] * ROWS, **others}, **fields)
    assert series.description.recipe.derived == ["message.template", "message.ip"]
    series.read(others, **fields)
    assert series.description.recipe.derived == []


@pytest.mark.slow
def test_the_model_of_a_later_job_replays_by_itself():
    nights = Nights(k=2)
    for names in (["admin"], ["admin", *NAMES]):
        frame = pl.DataFrame({"message": cycled(invalid(*names)), "x": LIGHT})
        outcome = nights.run(from_frame(frame))
    model = Model.model_validate_json(outcome.model.model_dump_json())
    templates = model.predict(frame).labels["values"].struct.field("message.template")
    assert templates[:2].to_list() == ["Invalid user admin from <*>", "Invalid user <*> from <*>"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (paths(5), paths(80)),
        (cycled(NAMES), [f"name{row}" for row in range(ROWS)]),
        (LIGHT, HEAVY),
        (LIGHT - 100, HEAVY),
        (cycled([200, 404, 500, 301]), list(range(7, 7 + 3 * ROWS, 3))),
    ],
)
def test_the_first_reading_holds(one, other):
    nights = [{"x": LIGHT[::-1], "column": cells} for cells in (one, other)]
    assert Series().read(nights[0]) != Series().read(nights[1])
    for first, second in (nights, nights[::-1]):
        series = Series()
        assert series.read(first) == series.read(second)


def test_text_that_repeated_other_columns_stays_ignored_unless_nothing_else_is_left():
    series = Series()
    users = cycled(NAMES)
    lines = [f"user {user} sent {row} bytes in all" for row, user in enumerate(users)]
    ignored = ("text", "ignored", None)
    assert series.read({"user": users, "raw": lines})["raw"] == ignored
    assert series.read({"user": users[::-1], "raw": paths(80)})["raw"] == ignored
    assert series.read({"raw": lines})["raw"] == ("text", "feature", "text")
    assert series.read({"user": users[::-1], "raw": paths(80)})["raw"] == ignored


def test_the_id_and_the_label_hold():
    unique = [f"k{row}" for row in range(ROWS)]
    repeating = cycled(unique[:150])
    series = Series()
    first = series.read({"x": LIGHT, "a_id": repeating, "b_id": unique, "target": cycled(NAMES)})
    assert [first[name][1] for name in ("a_id", "b_id", "target")] == ["ignored", "id", "label"]
    assert series.read({"x": LIGHT, "a_id": unique, "b_id": repeating, "target": paths(5)}) == first


def test_what_the_spec_forces_wins_and_is_not_remembered():
    columns = {"x": LIGHT, "level": cycled(range(10, 17)), "path": paths(5)}
    alone = Series().read(columns)
    series = Series()
    for _ in range(2):
        forced = series.read(columns, categorical=["level"], ignore=["path"])
        assert forced["level"] == ("category", "feature", "one-hot")
        assert forced["path"][1] == "ignored"
        assert series.read(columns) == alone


def test_numbers_that_became_text_are_read_anew_and_return():
    series = Series()
    first = series.read({"x": LIGHT, "size": HEAVY})
    assert series.read({"x": LIGHT, "size": paths(5)})["size"][0] == "category"
    assert series.read({"x": LIGHT, "size": paths(80)})["size"][0] == "category"
    assert series.read({"x": LIGHT, "size": LIGHT}) == first


@pytest.mark.parametrize("cells", [3, 25])
def test_a_thin_first_job_fixes_nothing_for_good(cells):
    gaps = [None] * (ROWS - cells)
    series = Series()
    series.read({"x": LIGHT, "path": paths(3, cells) + gaps, "size": [*LIGHT[:cells].tolist(), *gaps]})
    full = {"x": LIGHT, "path": paths(80), "size": HEAVY}
    assert series.read(full) == Series().read(full)
    assert series.read({"x": LIGHT, "path": paths(3), "size": LIGHT}) == Series().read(full)


@pytest.mark.parametrize("sizes", [[0] * 30 + [48], [0.03, 2, 300]])
def test_an_amount_that_is_rare_or_widely_spread_is_logged_from_the_start(sizes):
    series = Series()
    first = series.read({"x": LIGHT, "size": cycled(sizes)})
    assert first["size"][2] == "log+range"
    assert series.read({"x": LIGHT, "size": HEAVY}) == first


@pytest.mark.parametrize(
    "name",
    ["pid", "process.parent.pid", "ParentProcessId", "thread_id", "TID", "SubjectLogonId", "sessionid"],
)
@pytest.mark.parametrize("values", [[0, 1], [612, 4410, 9032], ["0x3e7", "0x3e4"]])
def test_the_id_of_a_process_or_session_is_no_feature(name, values):
    assert Series().read({"x": LIGHT, name: cycled(values)})[name] == ("identifier", "ignored", None)


@pytest.mark.parametrize("name", ["bytes_per_pid", "has_session_id", "session_length", "rapid"])
def test_a_measure_of_sessions_is_a_feature(name):
    assert Series().read({"x": LIGHT, name: cycled([3, 9, 11])})[name][1] == "feature"
