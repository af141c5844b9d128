"""One file per algorithm, and the seeding, iteration and search that they share."""

from shark_engine.algorithms import kmeans, shark
from shark_engine.algorithms.run import Algorithm
from shark_engine.spec import AlgorithmName

ALGORITHMS: dict[AlgorithmName, Algorithm] = {
    "shark": shark.ALGORITHM,
    "kmeans": kmeans.ALGORITHM,
}
