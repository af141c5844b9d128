"""Table in, clustering out. Knows nothing of HTTP, SQL or queues."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shark_engine.errors import InputError, LimitError, SharkError

if TYPE_CHECKING:
    from shark_engine.estimators import EWKM, FWSA, KMTD, SHARK, KMeans, LocalSHARK, LWKMeans, WKMeans
    from shark_engine.frames import Clustering, cluster
    from shark_engine.model import Model

__all__ = [
    "EWKM",
    "FWSA",
    "KMTD",
    "SHARK",
    "Clustering",
    "InputError",
    "KMeans",
    "LWKMeans",
    "LimitError",
    "LocalSHARK",
    "Model",
    "SharkError",
    "WKMeans",
    "cluster",
]
_MODULES = {"Model": "model", "Clustering": "frames", "cluster": "frames"}


def __getattr__(name: str) -> Any:
    # Numba and scikit-learn take a second to import, which the API process need not pay.
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'estimators')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
