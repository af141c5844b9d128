import numpy as np
from scipy.spatial.distance import pdist

from shark_engine.explain.projection import plane_coordinates
from shark_engine.matrix import from_values


def projected(values, labels, weights):
    centres = np.array([values[labels == c].mean(axis=0) for c in np.unique(labels)])
    return plane_coordinates(
        from_values(values), weights, centres, labels.astype(np.int32), np.arange(len(values))
    )


def test_three_centres_keep_their_weighted_distances():
    random, labels = np.random.default_rng(0), np.arange(300) % 3
    values, weights = random.normal(size=(300, 9)) + 4 * random.normal(size=(3, 9))[labels], random.random(9)
    points, scaled = projected(values, labels, weights), values * np.sqrt(weights)
    drawn, true = (pdist([side[labels == c].mean(axis=0) for c in range(3)]) for side in (points, scaled))
    np.testing.assert_allclose(drawn, true, rtol=1e-4)


def test_with_two_clusters_the_second_axis_is_the_widest_that_is_left():
    labels = np.arange(400) % 2
    values = np.random.default_rng(0).normal(size=(400, 4)) * [1, 1, 5, 1] + np.outer(labels, [30, 0, 0, 0])
    points = projected(values, labels, np.ones(4))
    assert np.corrcoef(points[:, 0], values[:, 0])[0, 1] > 0.99
    assert np.corrcoef(points[:, 1], values[:, 2])[0, 1] > 0.99


def test_one_column_lies_on_a_line():
    values = np.array([[0.0], [1], [5], [6]])
    for labels in (np.array([0, 0, 1, 1]), np.zeros(4, int)):
        np.testing.assert_allclose(projected(values, labels, np.ones(1)), [[-3, 0], [-2, 0], [2, 0], [3, 0]])
