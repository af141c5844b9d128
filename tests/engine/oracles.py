"""The algorithms as their equations are written, in plain NumPy and float64."""

import numpy as np


def nearest(x, centres, weights):
    return (weights * (x[:, None, :] - centres) ** 2).sum(axis=2).argmin(axis=1)


def means(x, labels, k):
    return np.array([x[labels == cluster].mean(axis=0) for cluster in range(k)])


def within(x, labels, centres):
    return ((x - centres[labels]) ** 2).sum(axis=0)


def weighted_kmeans(x, centres, weights, reweigh, metric=lambda weights: weights):
    """Assign, move the centres and reweigh, until no label changes."""
    previous = None
    for _ in range(300):
        labels = nearest(x, centres, metric(weights))
        if previous is not None and (labels == previous).all():
            break
        previous, centres = labels, means(x, labels, len(centres))
        weights = reweigh(labels, centres, weights)
    return labels, centres, weights


def shark(x, centres):
    """Algorithm 1 of the paper."""

    def reweigh(labels, centres, _):
        inverse = 1 / within(x, labels, centres)
        return inverse / inverse.sum()

    return weighted_kmeans(x, centres, np.full(x.shape[1], 1 / x.shape[1]), reweigh)


def kmeans(x, centres):
    return weighted_kmeans(x, centres, np.full(x.shape[1], 1 / x.shape[1]), lambda *state: state[2])
