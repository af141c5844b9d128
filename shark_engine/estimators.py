"""The algorithms as scikit-learn estimators."""

from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from shark_engine.algorithms.assignment import distances_to_own, ids_by_size, labels_of, nearest
from shark_engine.algorithms.lloyd import normalised
from shark_engine.algorithms.search import fit, scaling_of
from shark_engine.arrays import F64, I32, Floats
from shark_engine.catalog import CATALOG, AlgorithmName, Value
from shark_engine.explain.relevance import relevance
from shark_engine.features.influence import limit_influence
from shark_engine.features.scaling import fit_scales, write_scaled
from shark_engine.matrix import Matrix, empty_blocks, from_blocks
from shark_engine.spec import Protocol, Scaling, Spec, parse_options

Seed = int | np.random.RandomState | None
_DEFAULT = {name: field.default for name, field in Spec.model_fields.items()}


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Parameters: `n_clusters`, `n_init` and `random_state` are the spec's `k`, `restarts` and `seed`;
    `max_iter`, `protocol` and `scaling` are as in the spec.

    After `fit`: `labels_` (n), where 0 is the largest cluster; `cluster_centers_` (k, m) in the units of X;
    `feature_weights_`, `shapley_values_` and `relevance_` (m); `objective_`, `criterion_`, `n_iter_`,
    `converged_`, `n_clusters_` and `params_`; and `cluster_weights_` (k, m) where clusters have their own.
    """

    _algorithm: ClassVar[AlgorithmName]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ or f"{CATALOG[cls._algorithm].summary}\n\n{_Estimator.__doc__}"

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        n_init: int | None = _DEFAULT["restarts"],
        max_iter: int = _DEFAULT["max_iter"],
        protocol: Protocol = _DEFAULT["protocol"],
        scaling: Scaling = _DEFAULT["scaling"],
        random_state: Seed = _DEFAULT["seed"],
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.protocol = protocol
        self.scaling = scaling
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        spec = self._spec()
        values = self._validate(X, reset=True)
        names = [str(name) for name in getattr(self, "feature_names_in_", range(values.shape[1]))]
        method, adapt = scaling_of(spec)
        self._scales = fit_scales(values, names, method, adapt)
        matrix = self._matrix(values)
        if adapt:
            matrix = limit_influence(matrix, [scale.knee is not None for scale in self._scales])
        run = fit(matrix, spec)
        self._centres, self._metric, self._offsets = run.centres, run.metric, run.offsets
        labels = labels_of(matrix, run)
        self._ids = ids_by_size(labels, len(run.centres))
        self._n_features_out = self.n_clusters_ = len(run.centres)
        self.labels_ = self._ids[labels]
        centres = run.centres[np.argsort(self._ids)]
        self.cluster_centers_ = np.column_stack(
            [scale.unscaled(centres[:, v]) for v, scale in enumerate(self._scales)]
        )
        self.feature_weights_ = normalised(run.weights)
        if (own := run.cluster_weights) is not None:
            self.cluster_weights_ = own[np.argsort(self._ids)]
        self.params_ = {name: run.params[name] for name in spec.params}
        self.shapley_values_ = run.dispersions
        self.relevance_ = relevance(matrix, run)
        self.objective_, self.criterion_ = run.objective, run.criterion
        self.n_iter_, self.converged_ = run.iterations, run.converged
        return self

    def predict(self, X: ArrayLike) -> I32:
        """The cluster of each row."""
        matrix = self._new_rows(X)
        return self._ids[nearest(matrix, self._centres, self._metric, self._offsets)]

    def transform(self, X: ArrayLike) -> F64:
        """(n, k) weighted distances to the centres."""
        squared = self._new_rows(X).distances(
            self._centres, self._metric / self._metric.sum(axis=-1, keepdims=True)
        )
        return np.sqrt(squared[np.argsort(self._ids)].T, dtype=np.float64)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the sum of squared weighted distances to the rows' centres."""
        matrix = self._new_rows(X)
        labels = nearest(matrix, self._centres, self._metric, self._offsets)
        return -float((distances_to_own(matrix, labels, self._centres, self._metric) ** 2).sum())

    def _spec(self) -> Spec:
        seed: Any = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        fields = {
            "algorithm": self._algorithm,
            "k": self.n_clusters,
            "restarts": self.n_init,
            "seed": int(seed),
        }
        shared = {name: getattr(self, name) for name in ("max_iter", "protocol", "scaling")}
        params = {
            name: getattr(self, name.replace("lambda", "lam")) for name in CATALOG[self._algorithm].params
        }
        return parse_options(Spec, fields | shared | {"params": params})

    def _validate(self, X: ArrayLike, *, reset: bool) -> Floats:
        values: Floats = validate_data(self, X, dtype=[np.float64, np.float32], order="C", reset=reset)
        return values

    def _new_rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return self._matrix(self._validate(X, reset=False))

    def _matrix(self, values: Floats) -> Matrix:
        blocks = empty_blocks(*values.shape)
        write_scaled(values, self._scales, blocks, 0)
        return from_blocks(blocks, len(values))


class SHARK(_Estimator):
    _algorithm = "shark"


class LocalSHARK(_Estimator):
    _algorithm = "shark_local"


class KMeans(_Estimator):
    _algorithm = "kmeans"


class FWSA(_Estimator):
    _algorithm = "fwsa"


class LWKMeans(_Estimator):
    _algorithm = "lwkmeans"

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        lam: Value = CATALOG["lwkmeans"].params["lambda"].default,
        beta: Value = CATALOG["lwkmeans"].params["beta"].default,
        n_init: int | None = _DEFAULT["restarts"],
        max_iter: int = _DEFAULT["max_iter"],
        protocol: Protocol = _DEFAULT["protocol"],
        scaling: Scaling = _DEFAULT["scaling"],
        random_state: Seed = _DEFAULT["seed"],
    ) -> None:
        super().__init__(
            n_clusters,
            n_init=n_init,
            max_iter=max_iter,
            protocol=protocol,
            scaling=scaling,
            random_state=random_state,
        )
        self.lam = lam
        self.beta = beta


class KMTD(_Estimator):
    _algorithm = "kmtd"

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        nu: Value = CATALOG["kmtd"].params["nu"].default,
        sigma: Value = CATALOG["kmtd"].params["sigma"].default,
        n_init: int | None = _DEFAULT["restarts"],
        max_iter: int = _DEFAULT["max_iter"],
        protocol: Protocol = _DEFAULT["protocol"],
        scaling: Scaling = _DEFAULT["scaling"],
        random_state: Seed = _DEFAULT["seed"],
    ) -> None:
        super().__init__(
            n_clusters,
            n_init=n_init,
            max_iter=max_iter,
            protocol=protocol,
            scaling=scaling,
            random_state=random_state,
        )
        self.nu = nu
        self.sigma = sigma


class WKMeans(_Estimator):
    _algorithm = "wkmeans"

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        beta: Value = CATALOG["wkmeans"].params["beta"].default,
        n_init: int | None = _DEFAULT["restarts"],
        max_iter: int = _DEFAULT["max_iter"],
        protocol: Protocol = _DEFAULT["protocol"],
        scaling: Scaling = _DEFAULT["scaling"],
        random_state: Seed = _DEFAULT["seed"],
    ) -> None:
        super().__init__(
            n_clusters,
            n_init=n_init,
            max_iter=max_iter,
            protocol=protocol,
            scaling=scaling,
            random_state=random_state,
        )
        self.beta = beta


class EWKM(_Estimator):
    _algorithm = "ewkm"

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        gamma: Value = CATALOG["ewkm"].params["gamma"].default,
        n_init: int | None = _DEFAULT["restarts"],
        max_iter: int = _DEFAULT["max_iter"],
        protocol: Protocol = _DEFAULT["protocol"],
        scaling: Scaling = _DEFAULT["scaling"],
        random_state: Seed = _DEFAULT["seed"],
    ) -> None:
        super().__init__(
            n_clusters,
            n_init=n_init,
            max_iter=max_iter,
            protocol=protocol,
            scaling=scaling,
            random_state=random_state,
        )
        self.gamma = gamma
