"""Cautions about a group or a time that a random rule ignores."""

import shlex

import numpy as np

from nextfold.audit.columns import are_years, columns_without_role, id_look, is_time
from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Ruling
from nextfold.audit.variation import CHANCE, MOST_REGRESSORS, carried, target_signals

_FEWEST_ROWS = 20
_LEAST_SHARE = {"time": 0.01, "id": 0.03, "category": 0.03, "number": 0.1}
_UNDERMINES = 0.1  # of the variation


def unnamed_group(case: Evidence) -> Ruling:
    if skipped := _skipped(case):
        return skipped
    signals, groups, found = target_signals(case), case.table.groups, []
    if groups:
        share = carried(groups.codes[case.sample], signals)
        if share >= _LEAST_SHARE["id"]:
            found.append((2, share, groups.name, "Use --split group"))
    for name, values in columns_without_role(case):
        if look := id_look(case, name, values):
            # A quantity such as age carries the target too, but smoothly from value to value.
            share = carried(values, signals, jagged=look == "number")
            if share >= _LEAST_SHARE[look]:
                found.append((int(look == "id"), share, name, f"Add --group {shlex.quote(name)}"))
    if not found:
        return "passed", "No repeated id carries the target."
    (sureness, share, name, advice), *others = sorted(found, reverse=True)
    return "undermines" if sureness and share >= _UNDERMINES else "caution", (
        f'"{name}" repeats and carries {share:.0%} of the target\'s variation, but random cuts put '
        f"its values on both sides. {advice} if you will predict for new ones.{_also(others)}"
    )


def unnamed_time(case: Evidence) -> Ruling:
    if skipped := _skipped(case):
        return skipped
    columns = [(name, values, f"Add --time {shlex.quote(name)}") for name, values in _times(case)]
    if times := case.table.times:
        columns.append((times.name, times.values[case.sample].astype(float), "Use --split time"))
    if not columns:
        return "passed", "The table has no date column."
    signals, found = target_signals(case), []
    for name, values, advice in columns:
        # Drift shows in long stretches of time, and cycles and shocks in short ones.
        earlier = np.where(np.isnan(values), np.nan, np.searchsorted(np.sort(values), values))
        stretches = [earlier // rows for rows in (4, 16, len(values) // 10)]
        # Inputs that move with the time show that rows are tied to it: then less proof will do.
        inputs = [v for n, v in list(case.sampled.items())[:MOST_REGRESSORS] if n != name]
        halves = [(v > np.median(v)).astype(float) for v in inputs]
        halves = [half for half in halves if half.mean() > 0.1]
        tied = carried(stretches[1], halves, chance=CHANCE**2) > 0
        chance = CHANCE**0.5 if tied else CHANCE
        share = max(carried(stretch, signals, chance=chance) for stretch in stretches)
        if share >= _LEAST_SHARE["time"]:
            is_number = name in case.table.frame and case.kind(name) == "number"
            found.append((int(not is_number), share, name, advice))
    if not found:
        return "passed", f'The target does not move with "{columns[0][0]}".'
    (_, share, name, advice), *others = sorted(found, reverse=True)
    return "undermines" if share >= _UNDERMINES else "caution", (
        f'"{name}" is a time and carries {share:.0%} of the target\'s variation, but random cuts '
        f"train on the future. {advice} if you will predict later rows.{_also(others)}"
    )


def _times(case: Evidence) -> list[tuple[str, np.ndarray]]:
    """The columns that may say when a row arose. A year of birth or of building does not."""
    times = [each for each in columns_without_role(case) if is_time(case, *each)]
    years = {n: values for n, values in times if case.kind(n) == "number" and are_years(values)}
    latest = max(years, key=lambda name: np.nanmean(years[name]), default=None)
    return [(name, values) for name, values in times if name == latest or name not in years]


def _skipped(case: Evidence) -> Ruling | None:
    if case.rule.groups_apart or case.rule.order or case.plan.rule == "column":
        return "not applicable", "The rule does not cut rows at random."
    if len(case.sample) < _FEWEST_ROWS:
        return "not applicable", "Too few rows to tell."
    return None


def _also(others: list[tuple[int, float, str, str]]) -> str:
    names = ", ".join(f'"{name}" ({share:.0%})' for _, share, name, _ in others[:3])
    return f" Also: {names}." if others else ""
