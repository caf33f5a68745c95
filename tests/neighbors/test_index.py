"""Every route of the search against brute force."""

import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import riata
from riata._core.cpu import available_levels
from riata.neighbors import index, scan, screen, sparse_screen, tree
from tests.support.data import UNIX_TIME, on_grid
from tests.support.neighbors import nearest
from tests.support.processes import posix_only, run_code, run_python

METRICS = {
    "euclidean": {},
    "cityblock": {},
    "chebyshev": {},
    "cosine": {},
    "minkowski": {"p": 3},
}


@pytest.fixture(params=["tree", "panels", "products", "sparse"])
def store(request, monkeypatch):
    """Forces a route, with blocks small enough for little data to need several; gives its container."""
    widest = 100 if request.param == "tree" else 0
    for name, value in {"_SURE_WIDTH": widest, "_GREATEST_WIDTH": widest, "_FEWEST_ORDERED": 20}.items():
        monkeypatch.setattr(index, name, value)
    monkeypatch.setattr("riata.neighbors.search._MOST_ORDERED", 150)
    monkeypatch.setattr(tree, "_FEWEST_SHARED", 600)
    monkeypatch.setattr(screen, "_TILE", 100)
    monkeypatch.setattr(scan, "_SPAN", 100)
    monkeypatch.setattr(index, "_WIDEST_PANEL", 0 if request.param == "products" else 100)
    monkeypatch.setattr(sparse_screen, "_WORTH_SCREENING", 0)
    return sparse.csr_array if request.param == "sparse" else np.asarray


def search(X, k=5, **options):
    return riata.NearestNeighbors(n_neighbors=k, **options).fit(X)


def assert_found(found, expected):
    assert_array_equal(found[1], expected[1])
    assert_allclose(found[0], expected[0], rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("width", "k"), [(3, 1), (5, 12), (20, 200)])
def test_the_neighbours_are_those_of_brute_force(store, metric, width, k):
    X, queries = np.split(np.random.default_rng(0).normal(size=(900, width)), [700])
    found = search(store(X), k, metric=metric, **METRICS[metric]).kneighbors(store(queries))
    assert_found(found, nearest(cdist(queries, X, metric, **METRICS[metric]), k))


@given(
    n=st.integers(1, 1500),
    width=st.integers(1, 9),
    levels=st.sampled_from([1, 2, 5, 1000]),
    share=st.floats(0, 1),
    metric=st.sampled_from(["euclidean", "cityblock", "chebyshev"]),
    seed=st.integers(0, 99),
)
def test_ties_and_duplicates_break_by_row_number(store, n, width, levels, share, metric, seed):
    X, queries = np.split(np.random.default_rng(seed).integers(levels, size=(n + 25, width)) * 1.0, [n])
    k = 1 + int(share**3 * (n - 1))
    found = search(store(X), k, metric=metric).kneighbors(store(queries))
    assert_found(found, nearest(cdist(queries, X, metric), k))


def test_distances_that_differ_only_before_their_root_still_tie():
    X = np.random.default_rng(0).integers(30, size=(4000, 3)) / 10
    distances = np.sqrt(sum((X[:300, [j]] - X[:, j]) ** 2 for j in range(3)))
    assert_found(search(X, 30).kneighbors(X[:300]), nearest(distances, 30))


@pytest.mark.parametrize("standardize", [False, True])
def test_unix_times_change_no_neighbour(store, standardize):
    X = on_grid(np.random.default_rng(0).normal(size=(700, 4)))
    shifted = store(X + np.array([UNIX_TIME, 0, -UNIX_TIME, 0]))
    expected = nearest(cdist(X, X, "seuclidean", V=X.var(axis=0) if standardize else np.ones(4)), 6)
    assert_found(search(shifted, 6, standardize=standardize).kneighbors(shifted), expected)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("unit", [2.0**-900, 2.0**-100, 2.0**100, 2.0**900])
def test_units_change_no_neighbour(store, metric, unit):
    X = np.random.default_rng(0).normal(size=(200, 3))
    distances, rows = search(store(X * unit), metric=metric, **METRICS[metric]).kneighbors(store(X * unit))
    expected = nearest(cdist(X, X, metric, **METRICS[metric]), 5)
    assert_found((distances / (1 if metric == "cosine" else unit), rows), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("k", [5, 50])
def test_the_screen_loses_nothing_in_tight_far_clusters_or_beside_outliers(store, metric, k):
    random = np.random.default_rng(0)
    X = 1e-3 * random.normal(size=(600, 30)) + 1e3 * random.normal(size=(3, 30))[random.integers(3, size=600)]
    X[[5, 300]] *= np.array([[1e25], [-1e40]])
    model = search(store(X), k, metric=metric)
    assert_found(model.kneighbors(store(X[6:200])), nearest(cdist(X[6:200], X, metric), k))
    assert model.kneighbors(store(X[[5, 300]]), 1)[1].tolist() == [[5], [300]]


@pytest.mark.parametrize("k", [1, 32, 33, 200])
def test_rows_that_come_ever_nearer_are_all_considered(store, k):
    X = np.linspace(50, 0, 1000)[:, None] + np.random.default_rng(0).normal(0, 0.01, (1000, 9))
    assert_found(search(store(X), k).kneighbors(store(X[-7:])), nearest(cdist(X[-7:], X), k))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_screening_by_a_projection_loses_nothing(metric, noise, monkeypatch):
    monkeypatch.setattr(screen, "_SHORT_TILE", 1500)
    random = np.random.default_rng(0)
    X = random.normal(size=(4200, 10)) @ random.normal(size=(10, 270)) + noise * random.normal(
        size=(4200, 270)
    )
    X[100:130] = X[3000] + 1e-5 * random.normal(size=(30, 270))
    X[[7, 50, 60]] = 1e30 * X[7], X[4000], X[4000]
    # The last queries lie far from the subspace.
    queries = np.r_[X[8:150], X[4000:4001], 5 * random.normal(size=(20, 270))]
    model = search(X, 8, metric=metric)
    assert model._index.route.basis is not None
    unit = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (queries, X)]
    distances = cdist(*unit, "sqeuclidean") / 2 if metric == "cosine" else cdist(queries, X)
    assert_found(model.kneighbors(queries), nearest(distances, 8))
    assert model.kneighbors(X[7:8], 1)[1].tolist() == [[7]]


def test_a_high_minkowski_power_does_not_overflow(store):
    X = 1e4 * np.random.default_rng(0).normal(size=(100, 3))
    gaps = np.abs(X[:40, None] - X[40:])
    distances = gaps.max(axis=2) * np.linalg.norm(gaps / gaps.max(axis=2, keepdims=True), 200, axis=2)
    assert_found(search(store(X[40:]), p=200).kneighbors(store(X[:40])), nearest(distances, 5))


@pytest.mark.parametrize("p", [1, 2, 3])
def test_column_weights_multiply_the_terms(store, p):
    X, weight = np.random.default_rng(0).normal(size=(200, 3)), np.array([5, 0, 0.01])
    found = search(store(X), p=p, metric_params={"w": weight}).kneighbors(store(X))
    assert_found(found, nearest(cdist(X, X, "minkowski", p=p, w=weight), 5))


def test_cosine_ties_rows_that_are_parallel_or_share_nothing(store):
    X = np.array([[0, 0, 3, 7], [3, 9, 0, 0], [0, 0, 0, 0], [1, 3, 0, 0], [0, 0, 1, 1.0]])
    distances, rows = search(store(X), metric="cosine").kneighbors(store(X[[3, 2]]))
    assert rows.tolist() == [[1, 3, 0, 2, 4], [0, 1, 2, 3, 4]]
    assert distances.tolist() == [[0, 0, 1, 1, 1], [1] * 5]


def test_a_training_row_is_not_its_own_neighbour_even_among_its_copies(store):
    X = np.random.default_rng(0).integers(4, size=(700, 3)) * 1.0
    assert_found(search(store(X), 9).kneighbors(), nearest(cdist(X, X) + np.diag(np.full(700, np.inf)), 9))


@pytest.mark.parametrize("radius", [0, 1, 3, np.inf, np.linspace(0, 4, 300)], ids=str)
@pytest.mark.parametrize("own", [False, True])
def test_a_radius_holds_all_rows_up_to_and_at_its_edge(store, radius, own):
    X = np.random.default_rng(0).integers(6, size=(300, 3)) * 1.0
    found = search(store(X)).radius_neighbors(None if own else store(X), radius)
    for row, (distances, rows) in enumerate(zip(*nearest(cdist(X, X), 300), strict=True)):
        wanted = (distances <= np.broadcast_to(radius, 300)[row]) & ((rows != row) | (not own))
        assert_array_equal(found[1][row], rows[wanted])
        assert_array_equal(found[0][row], distances[wanted])


@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csc_array])
def test_queries_may_be_stored_differently_from_the_training_rows(store, container):
    X = np.maximum(np.random.default_rng(0).integers(-9, 9, (200, 6)), 0) * 1.0
    assert_found(search(store(X)).kneighbors(container(X)), nearest(cdist(X, X), 5))


@pytest.mark.parametrize("metric", METRICS)
def test_sparse_columns_of_every_fullness_count(metric, monkeypatch):
    monkeypatch.setattr(sparse_screen, "_PRODUCTS", 5000)
    random = np.random.default_rng(0)
    X = random.exponential(size=(400, 200)) * (random.random((400, 200)) < np.geomspace(1, 0.002, 200))
    rows = sparse.csr_array(X)
    found = search(rows[:300], metric=metric, **METRICS[metric]).kneighbors(rows[300:])
    assert_found(found, nearest(cdist(X[300:], X[:300], metric, **METRICS[metric]), 5))


def test_the_index_shares_no_memory_with_its_input(store):
    X = store(np.random.default_rng(0).normal(size=(50, 3)))
    model, queries = search(X), X.copy()
    before = model.kneighbors(queries)
    X *= 0
    assert_found(model.kneighbors(queries), before)


def test_a_query_adds_nothing_to_a_pickle(store):
    X = store(np.random.default_rng(0).normal(size=(300, 12)))
    model = search(X)
    before, found = pickle.dumps(model), model.kneighbors(X)
    assert pickle.dumps(model) == before
    assert_found(pickle.loads(before).kneighbors(X), found)


def test_the_route_is_made_once_by_the_first_of_many_queries_and_again_if_that_fails(monkeypatch):
    X, calls, best_route = np.random.default_rng(0).normal(size=(3000, 30)), [], index._best_route

    def fails_at_first(*given):
        calls.append(None)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return best_route(*given)

    def query(row):
        barrier.wait()
        return model.kneighbors(X[[row]], 1, return_distance=False).item()

    monkeypatch.setattr(index, "_best_route", fails_at_first)
    model, barrier = search(X), threading.Barrier(4, timeout=60)
    with pytest.raises(KeyboardInterrupt):
        model.kneighbors(X[:1])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(query, range(4))) == [0, 1, 2, 3]
    assert len(calls) == 2


def test_the_route_follows_the_dimension_of_the_data_and_not_of_its_columns():
    random = np.random.default_rng(0)
    flat, full = random.normal(size=(5000, 2)) @ random.normal(size=(2, 20)), random.normal(size=(5000, 20))
    assert "k-d tree" in search(flat).summary().facts["search"]
    assert "every row" in search(full).summary().facts["search"]


@pytest.mark.parametrize("width", [2, 50])
def test_a_prediction_never_holds_all_the_neighbours(width):
    X = np.random.default_rng(0).normal(size=(20_000, width))
    model = riata.KNeighborsRegressor(200, n_jobs=2).fit(X[:400], X[:400, 0])
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 200 * 16 / 8


def test_wide_sparse_rows_are_never_made_dense():
    X = sparse.csr_array((np.arange(1.0, 3001), (np.arange(3000), np.arange(3000) % 50)), (3000, 1_000_000))
    tracemalloc.start()
    rows = search(X, 1).kneighbors(X[:500], return_distance=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(rows[:, 0], np.arange(500))
    assert peak < 200e6


@pytest.mark.parametrize("level", available_levels()[:-1])
def test_every_instruction_level_is_exact(level):
    chosen = "of_brute_force and (euclidean or chebyshev) or before_their_root or ever_nearer"
    chosen += " or direct_solution and tricube"
    run_python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/neighbors", "-k", chosen, RIATA_CPU=level
    )


@posix_only
def test_a_forked_child_can_search_and_ctrl_c_stops_a_search():
    code = """
        import os, signal, numpy as np, riata
        X = np.random.default_rng(0).normal(size=(100_000, 50))
        def predicted():
            some = X[:20_000, :3]
            return riata.KNeighborsRegressor(n_jobs=2).fit(some, some[:, 0]).predict(some)
        first = predicted()
        if not (child := os.fork()):
            os._exit(int((predicted() != first).any()))
        print(os.waitpid(child, 0)[1])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        # Each of these would run for longer than the test waits.
        for model, width in [(riata.KNeighborsRegressor(p=3), 50), (riata.KNeighborsRegressor(p=3), 30),
                             (riata.LocalRegression(degree=2), 20)]:
            model.fit(X[:, :width], X[:, 0])
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                model.predict(X[:, :width])
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run_code(code).split() == ["0", "stopped", "stopped", "stopped"]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set from /proc")
def test_a_radius_whose_neighbours_cannot_fit_in_memory_is_refused_at_once():
    message = run_code("""
        import resource, numpy as np, riata
        model = riata.NearestNeighbors(radius=9, n_jobs=1).fit(np.random.default_rng(0).random((200_000, 2)))
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 2**33
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        try:
            model.radius_neighbors()
        except MemoryError as error:
            print(error)
    """)
    assert "39,999,800,000 neighbours that radius takes in would need about 596.0 GiB" in message


@given(
    n=st.integers(1, 700),
    levels=st.sampled_from([1, 2, 5, 10**6]),
    jitter=st.sampled_from([0, 1e-9, 1e-6, 1e-4]),
    share=st.floats(0, 1),
    metric=st.sampled_from(["euclidean", "cityblock", "chebyshev", "cosine"]),
    seed=st.integers(0, 99),
)
def test_a_plain_mean_takes_just_the_nearest_rows_without_measuring_them(
    n, levels, jitter, share, metric, seed
):
    random, k = np.random.default_rng(seed), 1 + int(share**3 * (n - 1))
    X = random.integers(levels, size=(n + 20, 9)) + random.normal(0, jitter, (n + 20, 9))
    X[random.integers(n + 20, size=seed % 3)] *= 1e30
    model = riata.KNeighborsRegressor(k, metric=metric).fit(X[:n], np.eye(n))
    taken = np.nonzero(model.predict(X[-30:]) > 0.5 / k)[1].reshape(-1, k)
    assert_array_equal(taken, np.sort(model.kneighbors(X[-30:], return_distance=False)))
