"""The results as the Markdown table that the docs show."""

from collections.abc import Sequence

from benchmarks.race.model import BASELINE, RIATA, Outcome, Race

COLUMNS = ("Race", "riata", "Fastest peer", "Other peers", "NumPy baseline", "Ratio", "Goal", "Result")
STATUS_ORDER = ("accurate", "cut off", "inaccurate", "failed")
BLANK = "-"


def line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def header() -> str:
    """The column names and the rule under them."""
    return line(COLUMNS) + "\n" + line(["---"] * len(COLUMNS))


def row(race: Race, outcomes: Sequence[Outcome]) -> str:
    """One race's line, with the best outcome for each label."""
    best: dict[str, Outcome] = {}
    for outcome in sorted(outcomes, key=lambda each: (STATUS_ORDER.index(each.status), each.seconds)):
        best.setdefault(outcome.contender.label, outcome)
    riata, baseline = best.pop(RIATA, None), best.pop(BASELINE, None)
    peers = list(best.values())
    fastest = peers.pop(0) if peers and peers[0].status == "accurate" else None

    ratio, result = BLANK, BLANK
    if riata and riata.status != "accurate":
        result = "missed"
    elif riata and fastest:
        speed_up = fastest.seconds / riata.seconds
        ratio = f"{speed_up:.1f}x"
        result = "met" if race.goal and speed_up >= race.goal else "missed"
    verdict = (f"{race.goal:g}x", result) if race.goal else (BLANK, BLANK)
    others = ", ".join(map(labelled, peers)) or BLANK
    return line((race.name, timing(riata), labelled(fastest), others, timing(baseline), ratio, *verdict))


def labelled(outcome: Outcome | None) -> str:
    return f"{outcome.contender.label} {timing(outcome)}" if outcome else BLANK


def timing(outcome: Outcome | None) -> str:
    if outcome is None:
        return BLANK
    if outcome.status == "accurate":
        return f"{outcome.seconds:.3g} s"
    return f"> {outcome.seconds:.3g} s" if outcome.status == "cut off" else outcome.status
