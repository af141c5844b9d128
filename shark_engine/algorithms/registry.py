"""The code behind each name in the catalog."""

from shark_engine.algorithms import ewkm, fwsa, kmeans, kmtd, lwkmeans, shark, shark_local, wkmeans
from shark_engine.algorithms.run import Algorithm
from shark_engine.catalog import AlgorithmName

ALGORITHMS: dict[AlgorithmName, Algorithm] = {
    "shark": shark.ALGORITHM,
    "shark_local": shark_local.ALGORITHM,
    "kmeans": kmeans.ALGORITHM,
    "fwsa": fwsa.ALGORITHM,
    "lwkmeans": lwkmeans.ALGORITHM,
    "kmtd": kmtd.ALGORITHM,
    "wkmeans": wkmeans.ALGORITHM,
    "ewkm": ewkm.ALGORITHM,
}
