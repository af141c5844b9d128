"""What a clustering reports."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from shark_engine.problem import Problem

#: Changes whenever the same data, spec and seed may give another result.
ENGINE_VERSION = "3"

Verdict = Literal["benign", "suspicious", "malicious"]
BAD_VERDICTS: tuple[Verdict, ...] = ("suspicious", "malicious")
EvidenceKind = Literal["new", "surge", "distant"]
Role = Literal["feature", "id", "label", "ignored"]


class Report(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Notice(Report):
    """A warning: the job went on, but the caller should know."""

    code: str
    message: str
    column: str | None = None
    count: int | None = Field(default=None, description="How many lines, rows or cells it concerns.")


def notices_of(problems: Iterable[Problem]) -> list[Notice]:
    """Return warnings in words, as callers get them."""
    return [
        Notice(code=problem.code, message=problem.message, column=problem.column, count=problem.count)
        for problem in problems
    ]


class Column(Report):
    """One source column and what became of it."""

    name: str
    kind: str = Field(description="What the column holds, such as `number`, `boolean` or `category`.")
    role: Role
    reason: str
    missing: int = Field(description="Cells that are absent, infinite or unreadable.")


class Feature(Report):
    name: str
    weight: float = Field(description="Its share of the distance. Sums to 1; not an importance.")
    shapley: float = Field(description="Its within-cluster sum of squares, in scaled units.")
    relevance: float = Field(description="The share of its variance that the clusters explain, 0 to 1.")
    transform: str = Field(description="How it was encoded, such as `range`, `log+range` or `one-hot`.")
    vote: float = Field(default=1, description="The share of its usual vote that it kept, 0 to 1.")
    vote_reason: str | None = Field(default=None, description="Why its vote was cut or shared.")


Cell = bool | int | float | str | None
Values = dict[str, Cell | list[Cell]]


def new_key(*parts: object, kind: str = "c") -> str:
    """Return a key such as `c-0123456789`, which is the same for the same parts."""
    digest = hashlib.sha256(repr(parts).encode()).hexdigest()
    return f"{kind}-{digest[:10]}"


class Defining(Report):
    """A feature that sets a cluster apart."""

    name: str
    inside: Cell = Field(description="Its typical value in the cluster: a median, or a level.")
    outside: Cell = Field(description="Its typical value in the other rows.")
    score: float = Field(description="How well it alone tells the two apart, 0 to 1.")
    share_inside: float | None = Field(default=None, description="For a level: the cluster's rows with it.")
    share_outside: float | None = Field(default=None, description="The other rows with that same level.")
    tokens: list[str] | None = Field(
        default=None, description="For text and lists: typical here, rare elsewhere."
    )
    description: str | None = Field(default=None, description="What follows its name, where more is said.")


class Example(Report):
    row: int
    id: str | None
    values: Values = Field(default={}, description="The source row, or the group, with long cells cut.")


class Tally(Report):
    value: Cell
    count: int


class Context(Report):
    """What a cluster's rows hold in a column that says who or what."""

    name: str
    distinct: int
    top: list[Tally] = Field(description="The commonest values, up to five.")


class Timeline(Report):
    column: str = Field(description="Where the events' time was read.")
    start: datetime
    step_seconds: int


class Change(Report):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    before: list[str] = Field(alias="from", description="Keys in the previous job.")
    after: list[str] = Field(alias="to", description="Keys in this job.")
    size_before: int
    size_after: int


class Changes(Report):
    continued: list[Change] = []
    new: list[Change] = []
    gone: list[Change] = []
    split: list[Change] = []
    merged: list[Change] = []
    returned: list[Change] = Field(
        default=[], description="Known to the series, but not in its previous job."
    )


class Backtest(Report):
    """What a rule finds in the earlier jobs of its series."""

    jobs: int = Field(description="The earlier jobs that it was tried on.")
    rows: int = Field(description="The rows of theirs that it was tried on.")
    hits: int = Field(description="Those of them that it finds.")


class Figures(Report):
    """How well a rule finds a group's rows, measured on all the job's rows."""

    precision: float = Field(description="The share of the rows that it finds which are the group's.")
    recall: float = Field(description="The share of the group's rows that it finds.")
    backtest: Backtest | None = Field(default=None, description="Null outside a series.")


class Rule(Figures):
    """A condition that finds a group's rows."""

    where: dict[str, Any] | list[dict[str, Any]]
    caution: str | None = Field(default=None, description="Why it should not be deployed as it is.")
    ignoring_case: Figures | None = Field(
        default=None, description="Its figures where letter case is ignored, as in Sigma, if it tests any."
    )


class Sighting(Report):
    job_id: str
    size: int


class Group(Report):
    """What a cluster and a novelty both have."""

    key: str = Field(description="Kept from job to job through `series` or `previous_job_id`.")
    size: int
    summary: str
    examples: list[Example] = Field(description="Its most typical rows.")
    context: list[Context] = Field(default=[], description="Its addresses, hosts, users and ports.")
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    rule: Rule | None = Field(default=None, description="Null in a job of format 1.")
    name: str | None = Field(default=None, description="From the series, as the job found it.")
    note: str | None = None
    verdict: Verdict | None = None
    history: list[Sighting] = Field(
        default=[], description="In the series' recent jobs, ending with this one."
    )


class Evidence(Report):
    """One reason why a novelty is listed."""

    kind: EvidenceKind = Field(
        description="A value or pair of values never seen, far more rows than usual, or rows far from all."
    )
    where: dict[str, Any] | list[dict[str, Any]]
    count: int = Field(description="The rows of this job that meet it.")
    usual: int = Field(description="The rows that met it in an earlier job, on average.")


class Novelty(Group):
    """A finding: rows that the series has not seen before, or has seen and not accepted."""

    score: float = Field(description="How seldom earlier jobs had evidence as strong, in nats.")
    first_job_id: str
    evidence: list[Evidence] = Field(default=[], description="Strongest first.")


class Silence(Report):
    """What the earlier jobs always had, and this one lacks."""

    where: dict[str, Any]
    usual: int = Field(description="The rows that met it in an earlier job, on average.")
    count: int = Field(description="The rows of this job that meet it.")
    summary: str


class Compared(Report):
    columns: list[str] = Field(description="Those that both this job and earlier ones have.")
    missing: list[str] = Field(description="Those that the series compares, and that this job lacks.")


class SeriesPlace(Report):
    name: str
    job_ids: list[str] = Field(description="The jobs that it remembers, ending with this one.")
    compared: Compared | None = Field(default=None, description="Null in a job of format 1 or 2.")
    repeats: str | None = Field(default=None, description="The earlier job that had the very same rows.")
    digest: str | None = Field(
        default=None, description="A hash of its rows, which a repeat shares. Null in a job of format 1 or 2."
    )


class Cluster(Group):
    id: int = Field(description="0 is the largest.")
    center: dict[str, float | str | None] = Field(description="By column name, in the column's own units.")
    defining: list[Defining]
    outlying: bool = Field(description="Tiny, and far from every ordinary cluster.")
    weights: dict[str, float] | None = Field(default=None, description="Its own, if the algorithm has such.")
    timeline: list[int] = Field(default=[], description="Its events in each step of the result's `timeline`.")
    classes: list[Tally] | None = Field(default=None, description="From the label column, commonest first.")


class Metrics(Report):
    """Each is null where it is undefined. Distances are under the algorithm's weights."""

    silhouette: float | None = Field(default=None, description="On a sample of 2,048 rows; higher is better.")
    davies_bouldin: float | None = Field(default=None, description="Lower is better.")
    calinski_harabasz: float | None = Field(default=None, description="Higher is better.")
    stability: float | None = Field(default=None, description="Mean ARI with fits on halves of the rows.")
    ari: float | None = Field(default=None, description="Adjusted Rand index against the label column.")
    ami: float | None = Field(default=None, description="Adjusted mutual information against it.")


class KTried(Report):
    k: int
    objective: float
    kmeans_objective: float | None = Field(description="The k-means sum of squares, per feature.")
    score: float = Field(description="The highest is chosen.")
    weight_stability: float | None = Field(description="Median cosine of the weights, from 5 restarts on.")


class Comparison(Report):
    algorithm: str
    params: dict[str, float]
    metrics: Metrics
    features: list[Feature]
    agreement: float = Field(description="The adjusted Rand index against the main algorithm's labels.")
    seconds: float


class Sharding(Report):
    """How a large table was divided, and which figures are therefore not exact."""

    shards: int
    sample_rows: int = Field(description="Drawn from all the shards.")
    rounds: int = Field(description="Of sums over all the rows, which gave the centres and weights.")
    sampled: list[str] = Field(description="The figures that come from the sample.")
    sketched: list[str] = Field(
        description="Those that were counted in bounded memory, and may be a little off."
    )


class Result(Report):
    algorithm: str
    params: dict[str, float] = Field(description="As used, with any `auto` resolved.")
    engine_version: str
    k: int
    rows: int = Field(description="As many as there are labels: source rows, or groups.")
    events: int | None = Field(default=None, description="The source rows of a grouped job.")
    iterations: int
    converged: bool
    seconds: float
    objective: float = Field(description="The algorithm's published objective.")
    criterion: float = Field(description="The figure by which runs were ranked; the lowest wins.")
    features: list[Feature] = Field(description="Most relevant first.")
    clusters: list[Cluster]
    columns: list[Column]
    metrics: Metrics
    timeline: Timeline | None = Field(default=None, description="Null without a time.")
    k_search: list[KTried] = Field(default=[], description="Empty unless k was `auto`.")
    comparison: list[Comparison] = []
    changes: Changes | None = Field(default=None, description="Against the previous job.")
    novelties: list[Novelty] = Field(default=[], description="Most notable first.")
    novelties_omitted: int = Field(default=0, description="Further ones, which stay new to the series.")
    recurring: list[Novelty] = Field(default=[], description="Unjudged, and in the previous job too.")
    silences: list[Silence] = []
    series: SeriesPlace | None = None
    sharding: Sharding | None = Field(default=None, description="Null if the table was one shard.")
    warnings: list[Notice]


class Contribution(Report):
    name: str
    value: Cell
    distance_share: float = Field(description="Its share of the squared distance to the row's centre.")
    margin: float = Field(description="Its part of the margin; negative if it favours the runner-up.")
    anomaly_share: float = Field(description="Its share of the squared distance that `anomaly` ranks.")
    usual: Cell = Field(description="Its value at the point from which that distance is measured.")


class Oddity(Report):
    """As in `Contribution`."""

    name: str
    value: Cell
    usual: Cell
    anomaly_share: float


class Anomaly(Report):
    row: int
    id: str | None
    cluster: int
    anomaly: float
    oddities: list[Oddity] = Field(description="The cells that make it anomalous, largest share first.")
    values: Values = {}


class ValueChange(Report):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    name: str
    before: Cell = Field(alias="from")
    after: Cell = Field(alias="to")


class Counterfactual(Report):
    feasible: bool
    changes: list[ValueChange] = Field(description="Empty if the row is in the cluster already.")
    reason: str | None = Field(description="Why not, if it is not feasible.")


class Explanation(Report):
    cluster: int
    runner_up: int | None
    distance: float
    anomaly: float
    margin: float = Field(description="What the row would cost more in the runner-up.")
    base_margin: float = Field(description="The part of it that is due to the clusters' sizes and spreads.")
    contributions: list[Contribution] = Field(description="Largest margin first.")
    counterfactual: Counterfactual | None = None
    warnings: list[Notice] = Field(
        default=[], description="About a `record`, such as a column that it lacks."
    )
