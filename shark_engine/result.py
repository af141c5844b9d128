"""What a clustering reports."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Role = Literal["feature", "id", "label", "ignored"]


class Report(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Notice(Report):
    """A warning: the job went on, but the caller should know."""

    code: str
    message: str
    column: str | None = None
    count: int | None = Field(default=None, description="How many lines, rows or cells it concerns.")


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


class Cluster(Report):
    id: int = Field(description="0 is the largest.")
    size: int
    center: dict[str, float | str | None] = Field(description="By column name, in the column's own units.")
    weights: dict[str, float] | None = Field(default=None, description="Its own, if the algorithm has such.")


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


class Result(Report):
    algorithm: str
    params: dict[str, float] = Field(description="As used, with any `auto` resolved.")
    engine_version: str
    k: int
    rows: int
    iterations: int
    converged: bool
    seconds: float
    objective: float = Field(description="The algorithm's published objective.")
    criterion: float = Field(description="The figure by which runs were ranked; the lowest wins.")
    features: list[Feature] = Field(description="Most relevant first.")
    clusters: list[Cluster]
    columns: list[Column]
    metrics: Metrics
    k_search: list[KTried] = Field(default=[], description="Empty unless k was `auto`.")
    comparison: list[Comparison] = []
    warnings: list[Notice]
