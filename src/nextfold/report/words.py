"""Figures and names as a reader would say them."""

import math
from collections.abc import Mapping, Sequence

from nextfold.scoring.metrics import DEFINITIONS
from nextfold.scoring.results import Ahead
from nextfold.scoring.units import UNIT_NAMES
from nextfold.table.names import counted as counted

BASELINES = {
    "median": "the median",
    "class_frequencies": "the class frequencies",
    "best_constant": "the best constant",
    "strongest_of_each_cut": "the one that each cut chose",
    "last_value": "the last known value",
    "same_season_day": "the same time of day",
    "same_season_week": "the same weekday and time",
    "same_season_year": "the same time of year",
    "group_median": "the group's own median",
    "group_rate": "the group's own class rate",
}
PARTS = {"known_groups": "Known groups", "new_groups": "New groups"}
FINAL_MODELS = {
    "refit": "trained again on all development rows",
    "average": "as the mean of its fold models",
}


def figure(value: float | None, digits: int = 3) -> str:
    """Write a number to ``digits`` significant digits, but never round away whole units."""
    if value is None:
        return "undefined"
    if value == 0 or not 1e-5 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(digits - 1 - magnitude, 0)}f}"


def span(ends: Sequence[float] | None) -> str:
    """Write an interval with enough digits to tell its ends apart."""
    if ends is None:
        return "none"
    digits = next((d for d in range(3, 8) if figure(ends[0], d) != figure(ends[1], d)), 3)
    return f"{figure(ends[0], digits)} to {figure(ends[1], digits)}"


def interval(ends: Sequence[float] | None) -> str:
    return f"95% interval {span(ends)}" if ends else "no interval"


def share(level: float) -> str:
    """Write a level such as 0.975 as a percentage, without rounding it."""
    return f"{100 * level:.6g}%"


def duration(option: str | float) -> str:
    return option if isinstance(option, str) else f"{option:g}"


def moment(value: str | float) -> str:
    """Write a time to the minute, from its ISO text; a plain number stays as it is."""
    return value[:16].replace("T", " ") if isinstance(value, str) else str(value)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(texts: Sequence[str], most: int = 12) -> str:
    """Write "a, b and c", or past ``most`` of them, "a, b and 5 more"."""
    shown = [*texts[:most], f"{len(texts) - most:,} more"] if len(texts) > most else texts
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def listed(names: Sequence[str], most: int = 12) -> str:
    return joined([f'"{name}"' for name in names], most)


def rule_name(name: str) -> str:
    return BASELINES[name]


def metric_title(name: str) -> str:
    return DEFINITIONS[name].title if name in DEFINITIONS else name


def units(counts: Mapping[str, int]) -> str:
    return " and ".join(counted(count, UNIT_NAMES[name]) for name, count in counts.items())


def distance(ahead: Ahead) -> str:
    """Write how far ahead rows lie, as in "8 to 67 days" or "30 minutes to 12.5 days"."""

    def spoken(amount: float) -> tuple[str, str]:
        unit = f'"{ahead.unit}" step'
        if ahead.unit == "days":
            scales = {"day": 1, "hour": 24, "minute": 1440, "second": 86_400}
            unit = next((u for u, scale in scales.items() if amount * scale > 0.999), "second")
            amount *= scales[unit]
        return f"{round(amount, 1 if amount >= 1 else 6):,.10g}", unit

    (low, low_unit), (high, unit) = spoken(ahead.min), spoken(ahead.max)
    end = f"{high} {unit}{'s' * (high != '1')}"
    if low_unit != unit:
        return f"{low} {low_unit}{'s' * (low != '1')} to {end}"
    return end if low == high else f"{low} to {end}"
