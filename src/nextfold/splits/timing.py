"""Moved to `nextfold.timeline.timing`."""

from nextfold.timeline.timing import Timing, read_period, read_timing

__all__ = ["Timing", "read_period", "read_timing"]
