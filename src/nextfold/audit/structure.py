"""Cautions about a group or a time that a random rule ignores."""

import re
import shlex
from collections.abc import Iterator

import numpy as np

from nextfold.audit.evidence import Evidence, is_whole
from nextfold.audit.finding import Outcome

_ID_NAME = re.compile(
    r"(^| )(id|idcode|key|uuid|serial|group|cluster|batch|lot|machine|device|sensor|site|plant"
    r"|store|shop|branch|customer|client|user|account|patient|subject|person|participant|household"
    r"|school|hospital|station|farm|vehicle|player|firm|company)( (no|nr|number|name|code))?$|^id "
)
_TIME_NAME = re.compile(r"\b(year|yr|date|time|timestamp|period|step|epoch)\b")
_MANY_LEVELS = 20  # with fewer, a column is an ordinary category unless it looks like an id
_VERY_MANY_LEVELS = 100
_FEWEST_LEVELS = 4
_FEWEST_ROWS = 20
_CHANCE = 1e-4
_LEAST_SHARE = {"time": 0.01, "id": 0.03, "category": 0.03, "number": 0.1}
_MOST_SIGNALS = 5
_MOST_REGRESSORS = 50


def unnamed_group(case: Evidence) -> Outcome:
    if skipped := _skipped(case):
        return skipped
    signals, groups, found = _signals(case), case.table.groups, []
    if groups:
        share = _carried(groups.codes[case.sample], signals)
        if share >= _LEAST_SHARE["id"]:
            found.append((2, share, groups.name, "Use --split group"))
    for name, values in _columns(case):
        if look := _id_look(case, name, values[~np.isnan(values)]):
            # A quantity such as age carries the target too, but smoothly from value to value.
            share = _carried(values, signals, jagged=look == "number")
            if share >= _LEAST_SHARE[look]:
                found.append((int(look == "id"), share, name, f"Add --group {shlex.quote(name)}"))
    if not found:
        return "passed", "No repeated id carries the target."
    (_, share, name, advice), *others = sorted(found, reverse=True)
    return "undermines", (
        f'"{name}" repeats and carries {share:.0%} of the target\'s variation, but random cuts put '
        f"its values on both sides. {advice} if you will predict for new ones.{_also(others)}"
    )


def unnamed_time(case: Evidence) -> Outcome:
    if skipped := _skipped(case):
        return skipped
    columns = [
        (name, values, f"Add --time {shlex.quote(name)}")
        for name, values in _columns(case)
        if _is_time(case, name, values[~np.isnan(values)])
    ]
    if times := case.table.times:
        columns.append((times.name, times.values[case.sample].astype(float), "Use --split time"))
    if not columns:
        return "passed", "The table has no date column."
    signals, found = _signals(case), []
    for name, values, advice in columns:
        # Drift shows in long stretches of time, and cycles and shocks in short ones.
        earlier = np.where(np.isnan(values), np.nan, np.searchsorted(np.sort(values), values))
        stretches = [earlier // rows for rows in (4, 16, len(values) // 10)]
        # Inputs that move with the time show that rows are tied to it: then less proof will do.
        inputs = [v for n, v in list(case.sampled.items())[:_MOST_REGRESSORS] if n != name]
        halves = [(v > np.median(v)).astype(float) for v in inputs]
        halves = [half for half in halves if half.mean() > 0.1]
        tied = _carried(stretches[1], halves, chance=_CHANCE**2) > 0
        chance = _CHANCE**0.5 if tied else _CHANCE
        share = max(_carried(stretch, signals, chance=chance) for stretch in stretches)
        if share >= _LEAST_SHARE["time"]:
            is_number = name in case.table.frame and case.kind(name) == "number"
            found.append((int(not is_number), share, name, advice))
    if not found:
        return "passed", f'The target does not move with "{columns[0][0]}".'
    (_, share, name, advice), *others = sorted(found, reverse=True)
    return "undermines", (
        f'"{name}" is a time and carries {share:.0%} of the target\'s variation, but random cuts '
        f"train on the future. {advice} if you will predict later rows.{_also(others)}"
    )


def _skipped(case: Evidence) -> Outcome | None:
    if case.rule.groups_apart or case.rule.order or case.plan.rule == "column":
        return "not applicable", "The rule does not cut rows at random."
    if len(case.sample) < _FEWEST_ROWS:
        return "not applicable", "Too few rows to tell."
    return None


def _columns(case: Evidence) -> Iterator[tuple[str, np.ndarray]]:
    """Yield every column without a role: one that is dropped still ties rows together."""
    settings = case.settings
    roles = {settings.target, settings.weight, settings.label_end, *settings.group, *settings.time}
    for name in case.table.frame.columns:
        if name not in roles:
            yield (
                name,
                case.sampled[name] if name in case.inputs else case.values(name, case.sample),
            )


def _id_look(case: Evidence, name: str, known: np.ndarray) -> str | None:
    """Say whether a column looks like an "id", or is a "category" or "number" that may be one."""
    kind, levels = case.kind(name), len(np.unique(known))
    fewest_repeats = 0.2 * len(known) * len(case.sample) / len(case.plan.development)
    if _is_time(case, name, known) or not is_whole(known) or len(known) - levels <= fewest_repeats:
        return None
    if _ID_NAME.search(_words(name)):
        return "id" if levels >= _FEWEST_LEVELS else None
    if kind == "number" and levels >= _VERY_MANY_LEVELS and np.ptp(known) < 2 * levels:
        first_seen = np.unique(known, return_index=True)[1]
        if (np.diff(first_seen) > 0).mean() > 0.75 and (np.diff(known) < 0).any():
            return "id"  # codes given out in turn, and used again later
    in_blocks = np.count_nonzero(np.diff(known)) < levels
    return kind if levels >= (2 * _FEWEST_LEVELS if in_blocks else _MANY_LEVELS) else None


def _words(name: str) -> str:
    """Turn "StoreID" or "store_id" into "store id"."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _is_time(case: Evidence, name: str, known: np.ndarray) -> bool:
    """Tell dates, and numbers that are named like a time and are years or run down the table."""
    if case.kind(name) != "number" or not _TIME_NAME.search(_words(name)) or not len(known):
        return case.kind(name) == "datetime"
    return bool(1800 <= known.min() <= known.max() <= 2200 or (np.diff(known) >= 0).mean() > 0.8)


def _also(others: list[tuple[int, float, str, str]]) -> str:
    names = ", ".join(f'"{name}" ({share:.0%})' for _, share, name, _ in others[:3])
    return f" Also: {names}." if others else ""


def _signals(case: Evidence) -> list[np.ndarray]:
    """Return the target as numbers, and what a linear fit leaves of it: inputs can mask an id."""
    if case.classes:
        counts = np.bincount(case.target)
        common = np.argsort(-counts)[: _MOST_SIGNALS if len(counts) > 2 else 1]
        shown = [code for code in common if min(counts[code], counts.sum() - counts[code]) >= 10]
        return [(case.target == code).astype(float) for code in shown]
    measured = [
        values
        for name, values in case.sampled.items()
        if case.kind(name) == "number" and np.isfinite(values).all() and not is_whole(values)
    ][: min(_MOST_REGRESSORS, len(case.sample) // 10)]
    if not measured:
        return [case.target]
    inputs = np.column_stack(measured)
    inputs = inputs / np.abs(inputs).max(axis=0)
    inputs -= inputs.mean(axis=0)
    target = case.table.target.iloc[case.sample].to_numpy("float64")
    target = target - target.mean()
    rest = target - inputs @ np.linalg.lstsq(inputs.T @ inputs, inputs.T @ target)[0]
    if rest.var() <= 1e-9 * target.var():
        return [case.target]
    return [case.target, np.argsort(np.argsort(rest)).astype(float)]


def _carried(
    values: np.ndarray, signals: list[np.ndarray], *, jagged: bool = False, chance: float = _CHANCE
) -> float:
    """Return the largest share of a signal's variance that lies between values, or 0 if by chance.

    This is the intraclass correlation of a one-way analysis of variance. With ``jagged``, only the
    differences between neighbouring values count, and they must make up half of it.
    """
    from scipy.special import fdtrc  # only random rules pay for the import

    known = ~np.isnan(values)
    level = np.unique(values[known], return_inverse=True)[1]
    sizes, rows = np.bincount(level), len(level)
    if len(sizes) < 2 or rows - len(sizes) < 10:
        return 0
    typical_size = (rows - sizes @ sizes / rows) / (len(sizes) - 1)
    best = 0.0
    for signal in (signal[known] for signal in signals):
        means = np.bincount(level, signal) / sizes
        within = np.sum((signal - means[level]) ** 2) / (rows - len(sizes))
        between = sizes @ (means - signal.mean()) ** 2 / (len(sizes) - 1)
        freedom = len(sizes) - 1.0
        if jagged:
            local = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
            mostly = local - within >= (between - within) / 2
            between, freedom = local * mostly, freedom / 1.5
        if fdtrc(freedom, rows - len(sizes), between / (within or 1e-12)) < chance:
            best = max(best, (between - within) / (between + (typical_size - 1) * within))
    return best
