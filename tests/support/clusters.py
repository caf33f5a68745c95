"""Real Dask clusters on loopback, and comparisons of fitted models."""

import os
from collections import Counter
from contextlib import contextmanager

import numpy as np
from distributed import Client, LocalCluster

import riata


@contextmanager
def local_cluster():
    """A client of two worker processes."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit="1GB",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


class Traveller:
    """A scorer that notes each time that another process unpickles it."""

    def __init__(self, folder):
        self.log, self.home = folder / "arrivals", os.getpid()

    def __setstate__(self, state):
        vars(self).update(state)
        if os.getpid() != self.home:
            with self.log.open("a") as log:
                print(os.getpid(), file=log)

    def __call__(self, model, X, y):
        return model.score(X, y)

    def arrivals(self):
        return Counter(map(int, self.log.read_text().split()))


class Tracked(np.ndarray):
    """An array whose `marker` travels with it, and not with its slices."""

    def __reduce_ex__(self, protocol):
        return np.ndarray.view, (np.asarray(self), Tracked), vars(self)

    def __setstate__(self, state):
        vars(self).update(state)


def die_once(block, folder, home):
    """Pass blocks through, but end the worker that reads the 20th, with no chance to clean up."""
    with (folder / "reads").open("a") as log:
        log.write(".")
    if (folder / "reads").stat().st_size >= 20 and os.getpid() != home:
        try:
            with (folder / "died").open("x") as note:
                note.write(str(os.getpid()))
        except FileExistsError:
            return block
        os._exit(1)
    return block


def numbers_of(value, name=""):
    """Every public number of a fitted model, by name."""
    if isinstance(value, riata.Path):
        value = {"alphas": value.alphas, "coef": value.coef, "intercept": value.intercept}
    elif isinstance(value, riata.CVCurve):
        value = vars(value)
    elif hasattr(value, "get_params"):
        value = {key: item for key, item in vars(value).items() if key[-1] == "_"}
    elif isinstance(value, riata.Tree):
        value = {"feature": value.feature, "threshold": value.threshold, "value": value.value}
    elif isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {name: np.asarray(value)}
    return {key: item for part in value for key, item in numbers_of(value[part], f"{name}.{part}").items()}


def assert_same_fit(found, expected, tol=1e-8):
    """Compare all fitted attributes. With a `tol`, those that tell of the solver's route are left out."""
    found, expected = numbers_of(found), numbers_of(expected)
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        if not tol or value.dtype.kind != "f":
            if not (tol and "n_iter_" in name):
                np.testing.assert_array_equal(found[name], value, err_msg=name, strict=True)
        elif "dual_gap_" not in name:
            scale = np.abs(value[np.isfinite(value)]).max(initial=0)
            np.testing.assert_allclose(found[name], value, tol, tol * scale, err_msg=name, strict=True)
