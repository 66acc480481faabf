"""One model of time: steps and seasons, origins and leads, and what was known when."""

from nextfold.timeline.durations import Duration, show_moment, wall_clock
from nextfold.timeline.grid import Grid
from nextfold.timeline.noise import seasonal_errors
from nextfold.timeline.origins import Origins
from nextfold.timeline.past import Past
from nextfold.timeline.timing import Timing, read_timing

__all__ = [
    "Duration",
    "Grid",
    "Origins",
    "Past",
    "Timing",
    "read_timing",
    "seasonal_errors",
    "show_moment",
    "wall_clock",
]
