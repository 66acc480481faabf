"""Each row's place in the day, the week and the year."""

import numpy as np
import pandas as pd

from nextfold.timeline.durations import DAY, as_number, wall_clock
from nextfold.timeline.timing import Timing

_MINUTE = DAY // 1440


def places_in_seasons(timing: Timing, seen: np.ndarray) -> dict[str, np.ndarray]:
    """The places of all rows, in the seasons that the steps resolve and the ``seen`` rows span."""
    if timing.values.dtype.kind != "M":
        return {}
    codes, stamps = pd.factorize(timing.values)
    wall = wall_clock(stamps, timing.times.zone)
    step, span = max(int(timing.grid.step.length), _MINUTE), np.ptp(as_number(timing.values[seen]))
    places = {
        name: as_number(wall) % length // step
        for name, length in {"day": DAY, "week": 7 * DAY}.items()
        if 2 * step <= length <= span
    }
    if DAY <= step <= 184 * DAY and span >= 360 * DAY:
        dates = pd.DatetimeIndex(wall)
        if step >= 28 * DAY:
            places["year"] = dates.month.to_numpy()
        elif step >= 7 * DAY:
            places["year"] = dates.isocalendar().week.to_numpy(int)
        else:
            places["year"] = (dates.month * 32 + dates.day).to_numpy()
    return {name: place[codes] for name, place in places.items()}
