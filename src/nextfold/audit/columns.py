"""What a column looks like, from its name and its values in the sample: an id, or a time."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from nextfold.audit.evidence import Evidence, is_whole

_ID_NAME = re.compile(
    r"(^| )(id|idcode|key|uuid|serial|group|cluster|batch|lot|machine|device|sensor|site|plant"
    r"|store|shop|branch|customer|client|user|account|patient|subject|person|participant|household"
    r"|family|school|hospital|clinic|ward|centre|center|lab|station|farm|vehicle|player|firm"
    r"|company)( (no|nr|number|name|code))?$|^id "
)
_MEASURE_NAME = re.compile(r"\b(at|with|per|since|from|to|in|by|age)\b")  # "years at company"
_TIME_NAME = re.compile(r"\b(year|yr|date|time|timestamp|period|step|epoch)\b")
_MANY_LEVELS = 20  # with fewer, a column is an ordinary category unless it looks like an id
_VERY_MANY_LEVELS = 100
_FEWEST_LEVELS = 4

IdLook = Literal["id", "category", "number"]


def columns_without_role(case: Evidence) -> Iterator[tuple[str, np.ndarray]]:
    """Yield every such column's sampled values: one that is dropped still ties rows together."""
    settings = case.settings
    roles = {settings.target, settings.weight, settings.label_end, *settings.group, *settings.time}
    for name in case.table.frame.columns:
        if name not in roles:
            yield (
                name,
                case.sampled[name] if name in case.inputs else case.values(name, case.sample),
            )


def is_named_like_id(name: str) -> bool:
    words = _words(name)
    return bool(_ID_NAME.search(words)) and not _MEASURE_NAME.search(words)


def id_look(case: Evidence, name: str, values: np.ndarray) -> IdLook | None:
    """Say whether a column looks like an "id", or is a "category" or "number" that may be one."""
    known = values[~np.isnan(values)]
    is_number, levels = case.kind(name) == "number", len(np.unique(known))
    fewest_repeats = 0.2 * len(known) * len(case.sample) / len(case.plan.development)
    if is_time(case, name, known) or not is_whole(known) or len(known) - levels <= fewest_repeats:
        return None
    if is_named_like_id(name):
        return "id" if levels >= _FEWEST_LEVELS else None
    if is_number and levels >= _VERY_MANY_LEVELS and np.ptp(known) < 2 * levels:
        first_seen = np.unique(known, return_index=True)[1]
        if (np.diff(first_seen) > 0).mean() > 0.75 and (np.diff(known) < 0).any():
            return "id"  # codes given out in turn, and used again later
    in_blocks = np.count_nonzero(np.diff(known)) < levels
    if levels < (2 * _FEWEST_LEVELS if in_blocks else _MANY_LEVELS):
        return None
    return "number" if is_number else "category"


def is_time(case: Evidence, name: str, values: np.ndarray) -> bool:
    """Tell dates, and numbers that are named like a time and are years or run down the table."""
    if case.kind(name) != "number" or not _TIME_NAME.search(_words(name)):
        return case.kind(name) == "datetime"
    known = values[~np.isnan(values)]
    return len(known) > 1 and bool(are_years(known) or (np.diff(known) >= 0).mean() > 0.8)


def are_years(values: np.ndarray) -> bool:
    return bool(1800 <= np.nanmin(values) <= np.nanmax(values) <= 2200)


def _words(name: str) -> str:
    """Turn "StoreID" or "store_id" into "store id"."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
