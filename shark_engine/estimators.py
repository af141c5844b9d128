"""The algorithms as scikit-learn estimators."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from shark_engine.algorithms.assignment import ids_by_size, nearest
from shark_engine.algorithms.search import fit, scaling_of
from shark_engine.arrays import F64, I32, Floats
from shark_engine.explain.relevance import relevance
from shark_engine.features.scaling import fit_scales, write_scaled
from shark_engine.matrix import Matrix, empty_blocks, from_blocks
from shark_engine.spec import AlgorithmName, Protocol, Scaling, Spec, parse_options

_DEFAULT = {name: field.default for name, field in Spec.model_fields.items()}


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Parameters: `n_clusters`, `n_init` and `random_state` are the spec's `k`, `restarts` and `seed`;
    `max_iter`, `protocol` and `scaling` are as in the spec.

    After `fit`: `labels_` (n), where 0 is the largest cluster; `cluster_centers_` (k, m) in the units of X;
    `feature_weights_`, `shapley_values_` and `relevance_` (m); `objective_`, `criterion_`, `n_iter_` and
    `converged_`.
    """

    _algorithm: ClassVar[AlgorithmName]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int | None = _DEFAULT["restarts"],
        max_iter: int = _DEFAULT["max_iter"],
        protocol: Protocol = _DEFAULT["protocol"],
        scaling: Scaling = _DEFAULT["scaling"],
        random_state: int | np.random.RandomState | None = _DEFAULT["seed"],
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
        self._scales = fit_scales(values, names, *scaling_of(spec))
        matrix = self._matrix(values)
        run = fit(matrix, spec)
        self._centres, self._metric = run.centres, run.metric
        labels = run.labels if run.converged else None
        labels = nearest(matrix, run.centres, run.metric) if labels is None else labels
        self._ids = ids_by_size(labels, len(run.centres)).astype(np.int32)
        self._n_features_out = len(run.centres)
        self.labels_ = self._ids[labels]
        centres = run.centres[np.argsort(self._ids)]
        self.cluster_centers_ = np.column_stack(
            [scale.unscaled(centres[:, v]) for v, scale in enumerate(self._scales)]
        )
        self.feature_weights_ = run.weights
        self.shapley_values_ = run.dispersions
        self.relevance_ = relevance(matrix, run)
        self.objective_, self.criterion_ = run.objective, run.criterion
        self.n_iter_, self.converged_ = run.iterations, run.converged
        return self

    def predict(self, X: ArrayLike) -> I32:
        """The cluster of each row."""
        matrix = self._new_rows(X)
        return self._ids[nearest(matrix, self._centres, self._metric)]

    def transform(self, X: ArrayLike) -> F64:
        """(n, k) weighted distances to the centres."""
        squared = self._new_rows(X).distances(self._centres, self._metric)
        return np.sqrt(squared[np.argsort(self._ids)].T, dtype=np.float64)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the sum of squared weighted distances to the rows' centres."""
        matrix = self._new_rows(X)
        labels = nearest(matrix, self._centres, self._metric)
        return -float(matrix.own_distances(labels, self._centres, self._metric).sum())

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
        return parse_options(Spec, fields | shared)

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
    __doc__ = f"k-means that weighs each feature by the inverse of its Shapley value.\n\n{_Estimator.__doc__}"
    _algorithm = "shark"


class KMeans(_Estimator):
    __doc__ = f"Plain k-means on the same kernel. It too scales columns by default.\n\n{_Estimator.__doc__}"
    _algorithm = "kmeans"
