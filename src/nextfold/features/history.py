"""What a known group's own past targets say about its later rows."""

from dataclasses import dataclass

import numpy as np

from nextfold.saving import saved

NAMES = ("level", "last", "longer", "overall")
_WINDOWS = (4, 1, 16, np.iinfo(np.int32).max)  # in timestamps of the group


def group_codes(column: np.ndarray) -> np.ndarray:
    """Codes from the schema's matrix, with -1 for a group that it does not know."""
    return np.where(np.isnan(column), -1, column).astype(np.intp)


@saved
@dataclass(frozen=True)
class History:
    """Each group's summary at the end of training. The last row stands for an unknown group."""

    summaries: np.ndarray
    last_times: np.ndarray

    def __call__(self, groups: np.ndarray, times: np.ndarray) -> np.ndarray:
        codes = group_codes(groups)
        return np.column_stack(
            [self.summaries[codes], np.maximum(times - self.last_times[codes], 0)]
        )


def learn_history(
    groups: np.ndarray, times: np.ndarray, signal: np.ndarray, ahead: np.ndarray, group_count: int
) -> tuple[History, np.ndarray]:
    """Summarise each group's past, for later rows and for the training rows themselves.

    A training row sees only targets that are at least its ``ahead`` old, as a scored row will.
    The columns are ``NAMES`` for each column of ``signal``, the count of past timestamps, and
    the age of the last one. All but the level are given as differences from the level.
    """
    instants, tick = np.unique(times, return_inverse=True)
    first_key = group_codes(groups) * len(instants)
    keys, cell = np.unique(first_key + tick, return_inverse=True)
    sizes = np.bincount(cell)
    means = np.column_stack([np.bincount(cell, column) / sizes for column in signal.T])
    totals = np.vstack([np.zeros(signal.shape[1]), means.cumsum(axis=0)])

    def summarise(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = end - start
        windows = []
        for window in _WINDOWS:
            used = np.minimum(count, window)
            windows.append(
                (totals[end] - totals[end - used]) / np.where(used, used, np.nan)[:, None]
            )
        level, *others = windows
        last_time = np.where(count > 0, instants[keys[end - 1] % len(instants)], np.nan)
        return np.column_stack([level, *(other - level for other in others), count]), last_time

    visible = np.minimum(np.searchsorted(instants, times - ahead, side="right"), tick)
    visible[np.isnan(groups)] = 0
    past, last_time = summarise(
        np.searchsorted(keys, first_key), np.searchsorted(keys, first_key + visible)
    )
    bounds = np.searchsorted(keys, np.arange(group_count + 2) * len(instants))
    return History(*summarise(bounds[:-1], bounds[1:])), np.column_stack([past, times - last_time])
