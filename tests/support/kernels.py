"""The Pegasos step, the local fit and the boosting round in plain NumPy."""

import numpy as np


def local_polynomial(X, y, query, n_neighbors, degree, kernel="tricube"):
    """The value and the slopes at the query, by weighted least squares."""
    distance = np.linalg.norm(X - query, axis=1)
    near = np.argsort(distance, kind="stable")[:n_neighbors]
    u, offsets = distance[near] / distance[near[-1]], X[near] - query
    weight = {
        "uniform": np.ones(len(u)),
        "tricube": (1 - u**3) ** 3,
        "epanechnikov": 1 - u**2,
        "gaussian": np.exp(-((2.5 * u) ** 2) / 2),
    }[kernel]
    first, second = np.triu_indices(X.shape[1])
    terms = np.hstack([np.ones((len(u), 1)), offsets, offsets[:, first] * offsets[:, second]])
    terms = terms[:, : (1, 1 + X.shape[1], None)[degree]]
    coef = np.linalg.lstsq(np.sqrt(weight)[:, None] * terms, np.sqrt(weight) * y[near])[0]
    return coef[0], coef[1 : 1 + X.shape[1]] if degree else np.zeros(X.shape[1])


def full_batch_step(X, y, alpha, coef, time):
    """One step on all rows with no intercept, which no order affects. A row's part stops at 1.5 slacks."""
    rate, coef = 1 / (time + 1 + len(y)), coef * (time + 1) / (time + 1 + len(y))
    slack = np.maximum(1 - y * (X @ coef), 0)
    return coef + np.minimum(rate / alpha, 1.5 * slack / np.sum(X**2, axis=1)) * y @ X


def boosted(weight, loss, n_classes, learning_rate):
    error = np.average(loss, weights=weight)
    vote = learning_rate * np.log((1 - error) / error * (n_classes - 1))
    return weight * np.exp(vote * loss) / (weight @ np.exp(vote * loss)), error, vote
