"""The bar, as a terminal receives it. The scripts move the clock themselves, so nothing here is timed."""

import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from textwrap import dedent

import pytest

from riata._core.progress import Stage
from riata._core.threads import thread_map, using_threads
from tests.support.processes import PATIENCE, ROOT, posix_only

PRELUDE = """
import itertools, multiprocessing, os, sys, threading, joblib
from riata._core import progress
from riata._core.threads import checkpoint, thread_map, using_threads

def work(steps=8, n_jobs=1):
    from riata._core import progress
    clock = [0.0]
    progress.monotonic = lambda: clock[0]
    def step(_):
        clock[0] += 0.5
    with using_threads(n_jobs):
        thread_map(step, range(steps))
"""


def command(tmp_path, code):
    script = tmp_path / "script.py"
    lines = dedent(code).strip().replace("\n", "\n    ")
    script.write_text(f"{PRELUDE}\nif __name__ == '__main__':\n    {lines}\n")
    return [sys.executable, str(script)]


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("RIATA_PROGRESS", "TQDM_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def on_terminal(tmp_path):
    termios = pytest.importorskip("termios")

    def run(code):
        screen, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (24, 80))
        with subprocess.Popen(command(tmp_path, code), stdout=terminal, stderr=terminal, cwd=ROOT) as process:
            os.close(terminal)
            watchdog, received = threading.Timer(PATIENCE, process.kill), b""
            watchdog.start()
            with suppress(OSError):
                while chunk := os.read(screen, 4096):
                    received += chunk
            watchdog.cancel()
        os.close(screen)
        assert process.returncode == 0, received.decode()
        return received.decode()

    return run


def percentages(text):
    return [int(number) for number in re.findall(r"(\d+)%", text)]


def test_long_work_draws_one_bar_and_erases_it(on_terminal):
    text = on_terminal("work(); assert threading.active_count() == 1")
    assert percentages(text) == [50, 62, 75, 88, 100]
    assert "00:04" in text
    assert "\n" not in text
    assert re.search(r"\r +\r$", text)


def test_short_work_draws_nothing_and_loads_no_tqdm(on_terminal):
    assert on_terminal("work(3); assert 'tqdm' not in sys.modules") == ""


def test_one_setting_turns_the_bar_off(on_terminal):
    assert on_terminal("os.environ['RIATA_PROGRESS'] = 'off'; work()") == ""


def test_a_pipe_gets_nothing(tmp_path):
    done = subprocess.run(command(tmp_path, "work()"), capture_output=True, timeout=PATIENCE, check=True)
    assert done.stdout + done.stderr == b""


@posix_only
def test_workers_draw_nothing(on_terminal):
    code = """
    if os.fork() == 0:
        work()
        os._exit(0)
    os.wait()
    for make in threading.Thread, *(multiprocessing.get_context(way).Process for way in ("fork", "spawn")):
        worker = make(target=work)
        worker.start()
        worker.join()
    for backend in "loky", "threading":
        joblib.Parallel(2, backend=backend)(joblib.delayed(work)() for _ in range(2))
    """
    assert on_terminal(code) == ""


def test_a_notebook_gets_the_bar_on_standard_output(tmp_path):
    code = """
    import io
    sys.stdout = cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    work()
    assert "100%" in cell.getvalue()
    """
    assert (
        subprocess.run(command(tmp_path, code), capture_output=True, timeout=PATIENCE, check=True).stderr
        == b""
    )


def test_the_bar_moves_while_the_main_thread_waits_and_goes_on_an_error(on_terminal):
    code = """
    progress.monotonic, drawn, draw = itertools.count().__next__, threading.Semaphore(0), progress.Meter.draw
    progress.Meter.draw = lambda *given: (draw(*given), drawn.release(2))
    both = threading.Barrier(2)
    def step(_):
        with progress.Stage(4, lambda: 1):
            both.wait()
            while drawn.acquire(False):
                pass
            for _ in range(4):
                drawn.acquire()
            both.wait()
            raise KeyError
    try:
        with using_threads(2):
            thread_map(step, range(2))
    except KeyError:
        print("stopped", end="")
    """
    text = on_terminal(code)
    assert percentages(text)[-1] == 25
    assert re.search(r"\r +\rstopped$", text)


def test_a_real_fit_draws_the_bar(on_terminal):
    code = """
    import numpy, riata
    progress.monotonic = itertools.count().__next__
    X = numpy.random.default_rng(0).normal(size=(50, 5))
    riata.LassoCV(cv=10, n_jobs=1).fit(X, X[:, 0])
    """
    assert {50, 100} <= set(percentages(on_terminal(code)))


def test_inner_stages_count_as_parts_of_a_step():
    with Stage(4, lambda: 1) as outer:
        with Stage(10, lambda: 5):
            assert outer.share() == 1.5 / 4
        assert outer.share() == 1 / 4


def test_a_timeout_in_a_worker_is_raised_and_not_waited_on():
    def fail(_):
        raise TimeoutError

    with using_threads(2), pytest.raises(TimeoutError):
        thread_map(fail, range(4))
