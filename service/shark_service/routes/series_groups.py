"""The clusters, novelties and conditions that a series remembers, and the names and verdicts on them."""

import json
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, Field

from shark_engine.result import Sighting, Verdict, new_key
from shark_engine.spec import Condition, Options, parse_options
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.operands import as_list
from shark_service.context import Context, Owner
from shark_service.intake import checks, receiving, uploads
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_store import judgements, messages, series
from shark_store.rows import GroupRow
from shark_store.store import Store

router = APIRouter(prefix="/v1/series/{name}/clusters", tags=["series"], responses=documented(404, 422, 503))

#: Every job loads all of a series' conditions. This has room for 10,000 IPv4 networks in one.
_MAX_FIELD_BYTES = 256 * 2**10
#: By the first letter of a key.
_KINDS = {"c": "cluster", "n": "novelty", series.CONDITION_KIND: "condition"}


class Remembered(BaseModel):
    key: str
    kind: Literal["cluster", "novelty", "condition"]
    name: str | None
    verdict: Verdict | None
    note: str | None
    summary: str
    where: Condition | None = Field(description="Of a condition. Null for the other kinds.")
    first_job_id: str = Field(description="Of a condition, the series' latest job when it was posted.")
    history: list[Sighting] = Field(description="The latest jobs in which it occurred, oldest first.")


def _storable(text: str) -> str | None:
    """Return the text, or None if it is blank. PostgreSQL cannot store NUL."""
    if "\0" in text:
        raise ValueError("it cannot hold the character NUL")
    return text if text.strip() else None


class Marks(Options):
    """A field that is absent stays as it is, and null clears one."""

    name: Annotated[str, Field(max_length=200), AfterValidator(_storable)] | None = None
    note: Annotated[str, Field(max_length=4000), AfterValidator(_storable)] | None = None
    verdict: Verdict | None = None


class ConditionRequest(Marks):
    """If the series has the condition already, a name or note that is absent stays as it is."""

    where: Condition = Field(description="The rows that the verdict is about.")
    verdict: Verdict


Body = TypeVar("Body", bound=Marks)


@router.get("", response_model=list[Remembered])
async def list_series_clusters(name: str, service: Context, owner: Owner) -> Response:
    """The clusters, novelties and conditions that it remembers, the latest first."""
    return await service.answer(_groups, name, owner, lane=Lane.LOOKUP)


@router.post("", status_code=201, responses=documented(409, 413))
async def judge_condition(name: str, request: Request, service: Context, owner: Owner) -> Remembered:
    """Give a verdict on the rows that meet a condition. Posting the same condition again updates it."""
    async with service.scratch() as folder:
        sent = uploads.RequestBody(folder, most_file_bytes=0)
        await receiving.receive_json(request, sent, uploads.MAX_OPTIONS_BYTES)
        return await service.ask(_judge, sent, name, owner, lane=Lane.LONG)


@router.patch("/{key}", responses=documented(413))
async def mark_cluster(name: str, key: str, request: Request, service: Context, owner: Owner) -> Remembered:
    """Set the name, note or verdict of a cluster, novelty or condition. Later jobs carry them."""
    async with service.scratch() as folder:
        sent = uploads.RequestBody(folder, most_file_bytes=0)
        await receiving.receive_json(request, sent, uploads.MAX_OPTIONS_BYTES)
        return await service.ask(_mark, sent, name, owner, key)


@router.delete("/{key}", status_code=204)
def forget_cluster(name: str, key: str, service: Context, owner: Owner) -> None:
    """Forget one cluster, novelty or condition, with its name, note and verdict."""
    judgements.forget(service.store, name, owner, key)


def _groups(store: Store, name: str, owner: str) -> Reply:
    groups = series.groups(store, series.get(store, name, owner))
    return Reply.of([_remembered(group) for group in groups])


def _mark(store: Store, sent: uploads.RequestBody, name: str, owner: str, key: str) -> Remembered:
    marks = _parsed(store, sent, Marks).model_dump(exclude_unset=True)
    return _remembered(judgements.mark(store, name, owner, key, marks))


def _judge(store: Store, sent: uploads.RequestBody, name: str, owner: str) -> Remembered:
    # These load Numba, which only a request worker may do.
    from shark_engine.series.judged_conditions import check_judged_condition, summary_of_condition
    from shark_store import memories

    info = memories.info(store, name, owner)
    asked = _parsed(store, sent, ConditionRequest)
    if info is None:
        raise messages.series_without_finished_job(series=name)
    if info.expired and not info.column_types:
        raise messages.expired_series_without_columns(series=name)
    check_judged_condition(asked.where, info)
    summary = summary_of_condition(asked.where)
    condition = judgements.JudgedCondition(_key_of(asked.where), asked.where, summary)
    marks = asked.model_dump(exclude_unset=True, exclude={"where"})
    return _remembered(judgements.judge_condition(store, name, owner, condition, marks))


def _parsed(store: Store, sent: uploads.RequestBody, model: type[Body]) -> Body:
    fields = sent.fields(model)
    checks.check_storable(fields, store.settings.limits, _MAX_FIELD_BYTES)
    return parse_options(model, fields)


def _key_of(where: Condition) -> str:
    """Return a key that depends neither on the order of a condition's parts nor on its short forms."""
    branches = {_comparisons_of(branch) for branch in branches_of(where)}
    return new_key(sorted(branches), kind=series.CONDITION_KIND)


def _comparisons_of(branch: dict[str, Any]) -> str:
    """Return a branch as JSON, with a column, an operator and sorted values for each comparison."""
    comparisons = []
    for column, test in branch.items():
        for operator, operand in operations_of(test):
            values = {json.dumps(value) for value in as_list(operand)}
            comparisons.append((column, operator, sorted(values)))
    return json.dumps(sorted(comparisons))


def _remembered(group: GroupRow) -> Remembered:
    return Remembered.model_validate(vars(group) | {"kind": _KINDS[group.key[0]]})
