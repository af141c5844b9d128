"""The algorithms by name, with their parameters. It loads none of them."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from shark_engine.messages import in_search

AlgorithmName = Literal["shark", "shark_local", "kmeans", "fwsa", "lwkmeans", "kmtd", "wkmeans", "ewkm"]
Value = float | Literal["auto"]
#: The maximum of a parameter that has no natural one.
LARGEST_VALUE = 1e6


class Parameter(BaseModel):
    description: str
    default: Value
    minimum: float
    maximum: float = LARGEST_VALUE
    auto: bool = Field(default=False, description='Whether "auto" is allowed.')

    def allows(self, value: Value) -> bool:
        if value == "auto":
            return self.auto
        return self.minimum <= value <= self.maximum


class AlgorithmInfo(BaseModel):
    name: AlgorithmName
    summary: str
    params: dict[str, Parameter] = {}
    scaling: Literal["range", "zscore"] = Field(default="range", description="What `auto` scaling uses.")


_BETA = Parameter(description="The power to which weights are raised.", default=4, minimum=1.1, maximum=32)
_LAMBDA = Parameter(
    description="The lasso penalty; `auto` selects it by stability.", default=0.005, minimum=0, auto=True
)
_NU = Parameter(description="Degrees of freedom; fewer mean heavier tails.", default=3, minimum=2.001)
_SIGMA = Parameter(
    description="The clusters' scale, in scaled units.", default="auto", minimum=1e-6, auto=True
)
_GAMMA = Parameter(description="The larger, the more even the weights.", default=1, minimum=1e-6)

CATALOG: dict[AlgorithmName, AlgorithmInfo] = {
    info.name: info
    for info in (
        AlgorithmInfo(name="shark", summary="k-means that weighs features by their inverse Shapley values."),
        AlgorithmInfo(name="shark_local", summary="SHARK with its own weights for each cluster."),
        AlgorithmInfo(name="kmeans", summary="Plain k-means, seeded by greedy k-means++."),
        AlgorithmInfo(name="fwsa", summary="Feature weight self-adjustment k-means.", scaling="zscore"),
        AlgorithmInfo(
            name="lwkmeans",
            summary="Lasso-weighted k-means, which can give a feature no weight at all.",
            params={"lambda": _LAMBDA, "beta": _BETA},
            scaling="zscore",
        ),
        AlgorithmInfo(
            name="kmtd",
            summary="A mixture of spherical t-distributions, which resists outliers.",
            params={"nu": _NU, "sigma": _SIGMA},
        ),
        AlgorithmInfo(
            name="wkmeans", summary="k-means with automated feature weights.", params={"beta": _BETA}
        ),
        AlgorithmInfo(
            name="ewkm",
            summary="Entropy-weighted k-means, with weights per cluster.",
            params={"gamma": _GAMMA},
        ),
    )
}


def with_defaults(algorithm: AlgorithmName, given: Mapping[str, Value]) -> dict[str, Value]:
    """Return every parameter of the algorithm. One that it does not take or allow is an InputError."""
    known = CATALOG[algorithm].params
    for name, value in given.items():
        if name not in known:
            raise in_search.unknown_algorithm_parameter(algorithm=algorithm, name=name, known=list(known))
        parameter = known[name]
        if not parameter.allows(value):
            raise in_search.algorithm_parameter_out_of_range(
                name=name, minimum=parameter.minimum, maximum=parameter.maximum, allows_auto=parameter.auto
            )
    return {name: given.get(name, parameter.default) for name, parameter in known.items()}
