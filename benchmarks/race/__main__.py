"""Time riata against other libraries at equal accuracy, and print the results as a Markdown table."""

import argparse
import logging
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.race import families, table
from benchmarks.race.contest import Contest
from benchmarks.race.model import BASELINE, RIATA, Outcome, Race
from benchmarks.race.worker import Worker

log = logging.getLogger(__name__)

PYTHON_PEERS = ("scikit-learn", "skglm", "celer", "adelie", "optuna", "rustuna")
R_PEERS = ("glmnet", "lars", "elasticnet")
NATIVE_PEERS = ("pykdtree", "nanoflann", "faiss", "intelex", "fastlowess", "fastloess", "statsmodels", "ydf")
LIBRARIES = (RIATA, BASELINE, *PYTHON_PEERS, *NATIVE_PEERS, *R_PEERS)


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    add = parser.add_argument
    add("races", nargs="*", default=["*"], help="names or patterns such as 'lasso-*' (default: all)")
    add("--list", action="store_true", help="print the races' names and stop")
    add("--only", action="append", choices=LIBRARIES, help="run only this library (repeatable)")
    add("--skip", action="append", choices=LIBRARIES, default=[], help="leave this library out (repeatable)")
    add("--data", type=Path, metavar="FILE.npz", help="race on your own X and y")
    add("--leukemia", type=Path, metavar="FILE.npz", help="the gene data, whose races are skipped without it")
    add("--fashion", type=Path, metavar="FILE.npz", help="the image data, whose races are skipped without it")
    add("--adelie-python", default=sys.executable, metavar="PYTHON", help="a Python that has adelie")
    add("--peers-python", default=sys.executable, metavar="PYTHON", help="a Python with the compiled peers")
    add("--rscript", default="Rscript", help="an Rscript that has the R peers")
    add("--patience", type=float, default=0.75, metavar="SECONDS", help="extra time before a cut-off")
    add("-v", "--verbose", action="store_true", help="report every attempt, with its setting and error")
    return parser


def make_worker(library: str, arguments: argparse.Namespace) -> Worker:
    if library in R_PEERS:
        return Worker([arguments.rscript, "benchmarks/race/serve.R"])
    python = arguments.adelie_python if library == "adelie" else sys.executable
    python = arguments.peers_python if library in NATIVE_PEERS else python
    # skglm compiles its solvers afresh in each process.
    return Worker([python, "-m", "benchmarks.race.serve"], interruptible=library == "skglm")


def run(race: Race, data: inputs.Data, workers: Mapping[str, Worker], patience: float) -> Sequence[Outcome]:
    log.info(race.name)
    judge = race.judge(*data)
    contenders = [contender for contender in race.contenders(judge.task) if contender.library in workers]
    # The baseline goes last because its time limit comes from the peers' times.
    contenders.sort(key=lambda contender: (contender.library == BASELINE, contender.label != race.favourite))
    with TemporaryDirectory() as directory:
        return Contest(judge, workers, Path(directory), patience).run(contenders)


def main() -> None:
    parser = argument_parser()
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO if arguments.verbose else logging.WARNING)
    for path in (arguments.data, arguments.leukemia, arguments.fashion):
        if path and not path.is_file():
            parser.error(f"{path} is not a file")

    races = families.races_on(inputs.read(arguments.data)) if arguments.data else families.standard_races()
    for pattern in arguments.races:
        if not any(fnmatch(race.name, pattern) for race in races):
            parser.error(f"no race matches {pattern!r}; --list prints their names")
    races = [race for race in races if any(fnmatch(race.name, pattern) for pattern in arguments.races)]
    if arguments.list:
        print(*(race.name for race in races), sep="\n")
        return

    with ExitStack() as stack:
        workers = {
            library: stack.enter_context(closing(make_worker(library, arguments)))
            for library in arguments.only or LIBRARIES
            if library not in arguments.skip
        }
        print(table.header(), flush=True)
        for race in races:
            if callable(race.data):
                data = race.data()
            elif path := getattr(arguments, race.data):
                data = inputs.prepared(path)
            else:
                log.warning("%s is skipped: it needs --%s", race.name, race.data)
                continue
            print(table.row(race, run(race, data, workers, arguments.patience)), flush=True)


if __name__ == "__main__":
    main()
