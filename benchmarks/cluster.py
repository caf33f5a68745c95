"""Measure fits on Dask data, on a local cluster of two one-thread workers with 1 GB each.

python -m benchmarks.cluster [large] [killed] [memory] [peer] [--rows N]
"""

import argparse
import os
import signal
import threading
import warnings
from functools import partial
from time import perf_counter, process_time

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, SchedulerPlugin, wait

import riata

COLUMNS, BLOCK_ROWS, FITTING_ROWS = 100, 50_000, 500_000
TRUTH = np.r_[np.linspace(1, 0.1, 10), np.zeros(COLUMNS - 10)]
ALPHA = 0.01
PARTS = ("large", "killed", "memory", "peer")
RESTART_SECONDS = 60
# A fit that takes longer is stopped, and its ratio is then a lower bound.
PEER_SECONDS = 35


def _block(block_id, block_info):
    """Rows of columns that share a factor, and then the target's noise."""
    random = np.random.default_rng(block_id[0])
    block = random.random(block_info[None]["chunk-shape"])
    block += random.random((len(block), 1)) - 1
    block[:, -1] = random.normal(size=len(block))
    return block


def generated(n_rows):
    """X and y, made afresh from their seeds whenever they are read."""
    chunks = da.core.normalize_chunks((BLOCK_ROWS, -1), (n_rows, COLUMNS + 1))
    rows = da.map_blocks(_block, chunks=chunks, meta=np.empty((0, 0)))
    return rows[:, :-1], rows.map_blocks(np.dot, np.r_[TRUTH, 1], drop_axis=1, meta=np.empty(0))


def timed(client, job):
    """The result, the seconds on the clock, and the processor seconds of the workers and this process."""

    def used():
        return process_time() + sum(client.run(process_time).values())

    before, start = used(), perf_counter()
    result, seconds = job(), perf_counter() - start
    return result, seconds, used() - before


def large(client, n_rows):
    X, y = generated(n_rows)
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    peaks, done = np.zeros(len(processes)), threading.Event()

    def watch():
        while not done.wait(0.05):
            np.maximum(peaks, [process.memory_info().rss for process in processes], out=peaks)

    threading.Thread(target=watch, daemon=True).start()
    model, seconds, processor = timed(client, lambda: riata.LassoCV(cv=10).fit(X, y))
    done.set()
    print(
        f"10-fold LassoCV on {n_rows:,} x {COLUMNS} ({X.nbytes / 1e9:.1f} GB): {seconds:.1f} s, "
        f"{processor:.1f} processor s; peak memory {peaks[1:].max() / 1e6:.0f} MB on a worker and "
        f"{peaks[0] / 1e6:.0f} MB on the client; largest error of a coefficient "
        f"{np.abs(model.coef_ - TRUTH).max():.1e}"
    )
    return model


class Killer(SchedulerPlugin):
    """Kills a worker, given by its process number, once this many blocks have been condensed."""

    def __init__(self, victim, n_blocks):
        self.victim, self.n_blocks, self.done = victim, n_blocks, 0

    def transition(self, key, start, finish, *_, **__):
        if (start, finish) == ("processing", "memory") and "riata_block" in str(key):
            self.done += 1
            if self.done == self.n_blocks:
                os.kill(self.victim, signal.SIGKILL)


def killed(client, n_rows, expected):
    """Kill one of this cluster's workers halfway through the same fit."""
    X, y = generated(n_rows)
    # A local cluster's scheduler lives in this process, and its workers are this process's children.
    killer = Killer(min(client.run(os.getpid).values()), -(-X.numblocks[0] // 2))
    client.cluster.scheduler.add_plugin(killer, name="killer")
    start, model = perf_counter(), riata.LassoCV(cv=10).fit(X, y)
    seconds = perf_counter() - start
    client.cluster.scheduler.remove_plugin("killer")
    client.wait_for_workers(2, RESTART_SECONDS)
    if killer.victim in client.run(os.getpid).values():
        raise RuntimeError("the worker was never killed")
    same = all(
        np.array_equal(getattr(model, name), getattr(expected, name))
        for name in ("coef_", "intercept_", "mse_path_")
    )
    print(
        f"With a worker killed after {killer.n_blocks} of {X.numblocks[0]} blocks: {seconds:.1f} s, "
        f"{killer.done - X.numblocks[0]} blocks redone; identical bit for bit: {same}"
    )


def memory():
    X, y = generated(FITTING_ROWS)
    held = da.compute(X, y, scheduler="synchronous")
    found, expected = (riata.LassoCV(cv=10).fit(*data) for data in ((X, y), held))
    gaps = {
        name: np.abs(getattr(found, name) - getattr(expected, name)).max()
        for name in ("alpha_", "coef_", "mse_path_")
    }
    print(f"Against memory on {FITTING_ROWS:,} rows:", ", ".join(f"{k} {v:.1e}" for k, v in gaps.items()))


class OutOfTime(BaseException):
    """No library's `except Exception` may swallow it."""


def bounded(fit):
    """The fit's result, or None if it runs out of time."""

    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(PEER_SECONDS)
    try:
        return fit()
    except OutOfTime:
        return None
    finally:
        signal.alarm(0)


def peer(client):
    """One lasso on blocks that the workers already hold. dask-glm would penalise an intercept."""
    from dask_glm.algorithms import admm, proximal_grad
    from dask_glm.families import Normal

    X, y = generated(FITTING_ROWS)
    X, y = client.persist([X.map_blocks(np.ascontiguousarray), y])
    wait([X, y])
    gram, pulls, squares = (part / FITTING_ROWS for part in da.compute(X.T @ X, X.T @ y, y @ y))

    def objective(coef):
        return coef @ gram @ coef / 2 - pulls @ coef + ALPHA * np.abs(coef).sum()

    # Proximal gradient descent on the small Gram matrix is the judge.
    best, step = np.zeros(COLUMNS), 1 / np.linalg.norm(gram, 2)
    for _ in range(20_000):
        moved = best - step * (gram @ best - pulls)
        best = np.sign(moved) * np.maximum(np.abs(moved) - step * ALPHA, 0)

    # Its estimators would rescale the columns, and so minimise something else.
    theirs = {"family": Normal, "regularizer": "l1", "lamduh": 2 * FITTING_ROWS * ALPHA, "normalize": False}
    entries = {
        "riata": lambda: riata.Lasso(ALPHA, fit_intercept=False).fit(X, y).coef_,
        "dask-glm proximal_grad": lambda: proximal_grad(X, y, **theirs),
        "dask-glm admm": lambda: admm(X, y, **theirs),
    }
    print(f"One lasso on {FITTING_ROWS:,} x {COLUMNS}, at each library's default tolerance:")
    own = None
    for name, fit in entries.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            runs = [timed(client, partial(bounded, fit)) for _ in range(1 if own else 3)]
        coef, seconds, processor = min(runs, key=lambda run: run[1])
        own = own or (seconds, processor)
        outcome = "stopped unfinished"
        if coef is not None:
            excess = (objective(coef) - objective(best)) / (squares / 2)
            outcome = f"above the optimum by {excess:.0e} of the null loss"
        print(
            f"  {name:24}{seconds:7.2f} s ({seconds / own[0]:5.1f}x){processor:7.2f} processor s "
            f"({processor / own[1]:5.1f}x), {outcome}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--rows", type=int, default=20_000_000)
    arguments = parser.parse_args()
    parts = set(arguments.parts or PARTS)
    if not parts <= set(PARTS):
        parser.error(f"choose parts from {', '.join(PARTS)}")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit="1GB",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        # The workers import riata now, and not on the clock.
        riata.LassoCV().fit(*generated(8 * BLOCK_ROWS))
        if parts & {"large", "killed"}:
            model = large(client, arguments.rows)
        if "killed" in parts:
            killed(client, arguments.rows, model)
        if "memory" in parts:
            memory()
        if "peer" in parts:
            peer(client)


if __name__ == "__main__":
    main()
