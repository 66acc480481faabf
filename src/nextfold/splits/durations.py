"""Moved to `nextfold.timeline.durations`."""

from nextfold.timeline.durations import parse_moment, period_numbers, show_moment, wall_clock

__all__ = ["parse_moment", "period_numbers", "show_moment", "wall_clock"]
