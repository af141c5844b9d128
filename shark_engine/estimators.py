"""The algorithms as scikit-learn estimators."""

from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from shark_engine.algorithms.assignment import LABEL_CELLS, ids_by_size, labels_of
from shark_engine.algorithms.lloyd import normalised
from shark_engine.algorithms.run import Run
from shark_engine.catalog import CATALOG, AlgorithmName, Value
from shark_engine.explain.relevance import relevance
from shark_engine.features.influence import limit_influence
from shark_engine.features.probe import Traits
from shark_engine.features.scaling import extremes, fit_scales, unscaled, write_scaled
from shark_engine.kernels.arrays import F32, F64, I32, Floats
from shark_engine.matrix import Matrix, empty_blocks, from_blocks, threads, to_rows
from shark_engine.matrix.sampling import in_proportion
from shark_engine.messages import in_search
from shark_engine.model import Geometry
from shark_engine.search.plan import fit
from shark_engine.search.starts import scaling_of
from shark_engine.spec import Protocol, Scaling, Spec, parse_options

Seed = int | np.random.RandomState | None
_FLOATS = [np.float64, np.float32]
_ONLY_NUMBERS = (
    "An estimator takes only finite numbers. "
    "To cluster a frame as it is, with text and missing cells, call shark_engine.cluster(frame)."
)
_DEFAULT = {name: field.default for name, field in Spec.model_fields.items()}
_DOCSTRING = """{summary}

Parameters
----------
n_clusters : int or "auto", default=8
    The number of clusters. "auto" chooses it.
init : array-like of shape (n_clusters, n_features), default=None
    Centres in the units of X. One run from them replaces the search.
n_init : int, default=None
    Independent starts. By default the protocol chooses.
max_iter : int, default=300
    The most passes over the rows that one run may take.
protocol : {{"default", "paper"}}, default="default"
    "paper" follows the published procedure.
scaling : {{"auto", "range", "zscore", "none"}}, default="auto"
    How the columns are scaled. Only "auto" may also take logarithms.
random_state : int, RandomState instance or None, default=0
    The same data, parameters and integer give the same result.
{parameters}n_jobs : int, default=None
    The number of threads. None means 1, and -1 one for each processor. It never changes the result.

Attributes
----------
labels_ : ndarray of shape (n_samples,)
    The cluster of each row. 0 is the largest.
cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    In the units of X.
feature_weights_ : ndarray of shape (n_features,)
    Each feature's share of the distance.
cluster_weights_ : ndarray of shape (n_clusters_, n_features)
    The same for each cluster. Defined only where clusters have weights of their own.
shapley_values_ : ndarray of shape (n_features,)
    Each feature's within-cluster sum of squares, in scaled units.
relevance_ : ndarray of shape (n_features,)
    The share of each feature's variance that the clusters explain.
objective_ : float
    The algorithm's published objective.
criterion_ : float
    The figure by which runs were ranked. The lowest won.
n_clusters_ : int
    The number of clusters found.
n_iter_ : int
    The passes of the last run.
converged_ : bool
    Whether that run ended before `max_iter`.
params_ : dict
    The algorithm's own parameters, with any "auto" resolved.
n_features_in_ : int
    The number of features seen during `fit`.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names. Defined only when X has names that are all strings.
"""


def _docstring(algorithm: AlgorithmName) -> str:
    info = CATALOG[algorithm]
    entries = []
    for name, parameter in info.params.items():
        kind = 'float or "auto"' if parameter.auto else "float"
        entries.append(f"{_argument(name)} : {kind}, default={parameter.default!r}\n")
        entries.append(f"    {parameter.description}\n")
    return _DOCSTRING.format(summary=info.summary, parameters="".join(entries))


def _argument(parameter: str) -> str:
    """Return the estimator's name for a parameter. `lambda` is a keyword of Python."""
    return "lam" if parameter == "lambda" else parameter


class _Threaded:
    #: Each estimator declares it again, to make it the last argument. Older pickles find this default.
    n_jobs: int | None = None

    def _threads(self) -> AbstractContextManager[None]:
        n_jobs: Any = 1 if self.n_jobs is None else self.n_jobs
        if not isinstance(n_jobs, Integral) or not n_jobs:
            raise in_search.invalid_n_jobs(given=repr(n_jobs))
        count = int(n_jobs)
        if count < 0:  # −1 is every processor, −2 all but one, and so on
            count += joblib.cpu_count() + 1
        return threads.using(count)


@dataclass(repr=False, eq=False)
class _Estimator(_Threaded, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    _algorithm: ClassVar[AlgorithmName]

    n_clusters: int | Literal["auto"] = 8
    _: KW_ONLY
    init: ArrayLike | None = None
    n_init: int | None = _DEFAULT["restarts"]
    max_iter: int = _DEFAULT["max_iter"]
    protocol: Protocol = _DEFAULT["protocol"]
    scaling: Scaling = _DEFAULT["scaling"]
    random_state: Seed = _DEFAULT["seed"]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__doc__:
            cls.__doc__ = _docstring(cls._algorithm)

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : Ignored
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each one stands for. A row of weight 0 gets a label, and has no say.
            Weights whose mean is below 1 are scaled up to that mean.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._threads():
            spec = self._spec()
            values, ends = self._validate(X, reset=True)
            mass = _mass(sample_weight, values)
            matrix = self._fit_matrix(values, ends, mass, spec)
            run = fit(matrix, spec, self._first_centres(spec))
            self._centres, self._metric, self._offsets = Geometry.of(run)
            if matrix.rows == len(values):
                labels = labels_of(matrix, run)
            else:  # rows of weight 0 were left out of the fit
                labels = self._geometry.nearest(self._matrix(values))
            self._ids = ids_by_size(labels, len(run.centres), mass)
            self.labels_ = self._public(labels)
        self._set_fitted_attributes(matrix, run, spec)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> F64:
        """Fit, and return what `transform` gives for the same rows."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> I32:
        """Label new rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row.
        """
        with self._threads():
            matrix = self._new_rows(X)
            return self._public(self._geometry.nearest(matrix))

    def transform(self, X: ArrayLike) -> F64:
        """Measure rows against every centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters_)
            Weighted Euclidean distances, in scaled units.
        """
        with self._threads():
            squared = self._new_rows(X).distances(self._centres, self._geometry.weights)
        by_public_id = squared[np.argsort(self._ids)]
        return np.sqrt(by_public_id.T, dtype=np.float64)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Say how closely rows lie around their centres.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : Ignored
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each one stands for.

        Returns
        -------
        score : float
            Minus the sum of their squared weighted distances.
        """
        with self._threads():
            matrix = self._new_rows(X)
            squares = self._geometry.distances(matrix, self._geometry.nearest(matrix)) ** 2
        weights = _check_sample_weight(sample_weight, squares, ensure_non_negative=True)
        return -float(squares @ weights)

    @property
    def _geometry(self) -> Geometry:
        return Geometry(self._centres, self._metric, self._offsets)  # pickles hold these three

    def _set_fitted_attributes(self, matrix: Matrix, run: Run, spec: Spec) -> None:
        by_public_id = np.argsort(self._ids)
        self.n_clusters_ = len(run.centres)
        self._n_features_out = self.n_clusters_
        self.cluster_centers_ = unscaled(run.centres[by_public_id], self._scales)
        self.feature_weights_ = normalised(run.weights)
        cluster_weights = run.cluster_weights
        if cluster_weights is not None:
            self.cluster_weights_ = cluster_weights[by_public_id]
        self.params_ = {name: run.params[name] for name in spec.params}
        self.shapley_values_ = run.dispersions
        self.relevance_ = relevance(matrix, run)
        self.objective_ = run.objective
        self.criterion_ = run.criterion
        self.n_iter_ = run.iterations
        self.converged_ = run.converged

    def _public(self, labels: I32) -> I32:
        """Return a run's labels as the caller sees them, with 0 for the largest cluster."""
        ids = np.empty(len(labels), np.int32)

        def look_up(span: slice) -> None:
            self._ids.take(labels[span], out=ids[span], mode="clip")  # "raise" would buffer `out`

        threads.for_each(look_up, threads.spans(len(ids), LABEL_CELLS))
        return ids

    def _fit_matrix(self, values: Floats, ends: F64 | None, mass: F64 | None, spec: Spec) -> Matrix:
        """Fit the scales, and return the matrix of the rows whose weight is above 0.

        Scales, floors and votes are judged on the rows repeated in proportion to their weights.
        """
        names = getattr(self, "feature_names_in_", range(values.shape[1]))
        typical = values
        if mass is not None:
            typical = values[in_proportion(mass)]
            ends = None  # they may be those of a row of weight 0
        method, adapt = scaling_of(spec)
        self._scales = fit_scales(typical, names, method, adapt, ends)
        matrix = self._matrix(typical)
        if adapt:
            logged = [column in self._scales.knees for column in range(matrix.width)]
            matrix = limit_influence(matrix, Traits.of_numbers(logged)).matrix
        if mass is None:
            return matrix
        kept = np.flatnonzero(mass)
        weighted = from_blocks(self._blocks(values[kept]), len(kept), None, mass[kept], matrix.entropies)
        return replace(weighted, resolutions=matrix.resolutions, votes=matrix.votes)

    def _spec(self) -> Spec:
        seed: Any = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        params = {name: getattr(self, _argument(name)) for name in CATALOG[self._algorithm].params}
        options = {
            "algorithm": self._algorithm,
            "k": self.n_clusters,
            "restarts": self.n_init,
            "seed": int(seed),
            "max_iter": self.max_iter,
            "protocol": self.protocol,
            "scaling": self.scaling,
            "params": params,
        }
        return parse_options(Spec, options)

    def _first_centres(self, spec: Spec) -> F64 | None:
        """Return `init` in scaled units, if it was given."""
        if self.init is None:
            return None
        width = len(self._scales)
        try:
            centres = np.asarray(self.init, np.float64)
        except (TypeError, ValueError):
            raise in_search.invalid_initial_centres(k=spec.k, width=width) from None
        if centres.shape != (spec.k, width) or not np.isfinite(centres).all():
            raise in_search.invalid_initial_centres(k=spec.k, width=width)
        return to_rows(self._blocks(centres), len(centres)).astype(np.float64)

    def _validate(self, X: ArrayLike, *, reset: bool) -> tuple[Floats, F64 | None]:
        """Return the values, and their `extremes` if those were what showed them to be finite."""
        # On a small table, scikit-learn's checks cost as much as several passes.
        if _is_plain_array(X):
            ends = extremes(np.asarray(X))
            if np.isfinite(ends).all():
                return validate_data(self, X, reset=reset, skip_check_array=True), ends
        try:
            return validate_data(self, X, reset=reset, dtype=_FLOATS, order="C"), None
        except (TypeError, ValueError) as error:
            if not reset or not hasattr(X, "columns"):
                raise
            raise ValueError(f"{_ONLY_NUMBERS} {error}") from error

    def _new_rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        values, _ = self._validate(X, reset=False)
        return self._matrix(values)

    def _blocks(self, values: Floats) -> F32:
        blocks = empty_blocks(*values.shape)
        write_scaled(values, self._scales, blocks, 0)
        return blocks

    def _matrix(self, values: Floats) -> Matrix:
        return from_blocks(self._blocks(values), len(values))


def _is_plain_array(X: ArrayLike) -> bool:
    """Return whether X is a table of floats, not empty, that the kernels can read as it is."""
    return (
        type(X) is np.ndarray and X.dtype in _FLOATS and X.ndim == 2 and X.flags.c_contiguous and X.size > 0
    )


def _mass(sample_weight: ArrayLike | None, values: Floats) -> F64 | None:
    """Return the rows' weights, scaled up to a mean of at least 1, or None if all are 1."""
    if sample_weight is None:
        return None
    mass: F64 = _check_sample_weight(sample_weight, values, dtype=np.float64, ensure_non_negative=True)
    mass = mass / min(1, mass[mass > 0].mean())
    return None if (mass == 1).all() else mass


@dataclass(repr=False, eq=False, kw_only=True)
class SHARK(_Estimator):
    _algorithm = "shark"

    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class LocalSHARK(_Estimator):
    _algorithm = "shark_local"

    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class KMeans(_Estimator):
    _algorithm = "kmeans"

    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class FWSA(_Estimator):
    _algorithm = "fwsa"

    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class LWKMeans(_Estimator):
    _algorithm = "lwkmeans"

    lam: Value = CATALOG["lwkmeans"].params["lambda"].default
    beta: Value = CATALOG["lwkmeans"].params["beta"].default
    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class KMTD(_Estimator):
    _algorithm = "kmtd"

    nu: Value = CATALOG["kmtd"].params["nu"].default
    sigma: Value = CATALOG["kmtd"].params["sigma"].default
    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class WKMeans(_Estimator):
    _algorithm = "wkmeans"

    beta: Value = CATALOG["wkmeans"].params["beta"].default
    n_jobs: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class EWKM(_Estimator):
    _algorithm = "ewkm"

    gamma: Value = CATALOG["ewkm"].params["gamma"].default
    n_jobs: int | None = None
