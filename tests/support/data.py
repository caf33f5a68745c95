"""Small seeded data sets."""

import numpy as np

#: Seconds since 1970: an offset that real columns have.
UNIX_TIME = 1.7e9


def on_grid(values):
    """Rounded to multiples of 2⁻¹⁰, which survive both float32 and the addition of `UNIX_TIME`."""
    return np.rint(values * 2**10) / 2**10


def regression(n=80, p=6, *, noise=0.5, correlation=0.0, density=1.0, seed=0):
    """Equicorrelated normal columns, of which the first three explain y."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p)) + np.sqrt(correlation) * rng.normal(size=(n, 1))
    X = on_grid(np.where(rng.random((n, p)) < density, X, 0))
    return X, on_grid(1 + X[:, :3] @ np.array([2, -1.5, 1])[:p] + noise * rng.normal(size=n))


def classification(n=120, p=4, *, n_classes=2, noise=1.5, **options):
    """Overlapping classes of equal size, cut from the target of `regression`."""
    X, score = regression(n, p, noise=noise, **options)
    return X, np.argsort(np.argsort(score)) * n_classes // n


def small_integers(n=60, p=5, *, seed=0):
    """Columns that every dtype holds exactly, about half zeros, and a target."""
    rng = np.random.default_rng(seed)
    X = np.maximum(rng.integers(-100, 100, (n, p)), 0).astype(float)
    return X, X[:, :3] @ np.array([0.03, -0.02, 0.01])[:p] + 0.3 * rng.normal(size=n)


def counted_rows(n, *, seed=1):
    """Weights from 0 to 3, and the row numbers that repeat each row as often."""
    count = np.random.default_rng(seed).integers(4, size=n)
    return count.astype(float), np.arange(n).repeat(count)
