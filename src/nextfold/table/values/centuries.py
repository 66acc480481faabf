"""The hundred years in which a column's two-digit years lie, named by the first of them."""

from datetime import date

import numpy as np

from nextfold.errors import InputError

_YEARS_AHEAD = 15
_LAST_STRPTIME_YEAR = 2068


def years_of(dates: np.ndarray) -> np.ndarray:
    """The year of each date."""
    return dates.astype("M8[Y]").astype(np.int64) + 1970


def from_year(dates: np.ndarray, first_year: int) -> np.ndarray:
    """The dates, each moved by whole centuries into the hundred years from ``first_year``."""
    months = dates.astype("M8[M]")
    centuries = (years_of(dates) - first_year) // 100
    return (months - 1200 * centuries) + (dates - months)


def window_around(earliest: int, latest: int) -> int:
    """The first of the hundred years that leave the most room for new rows on both sides."""
    spare = 99 - (latest - earliest)
    return earliest - spare // 2 if spare >= 0 else latest - 89


def find_first_year(dates: np.ndarray, name: str) -> int:
    """The window that keeps the column in one piece, and out of the far future.

    Two-digit years lie on a circle. It is cut at its one clear gap, or else at the present.
    """
    now = date.today().year
    years = np.unique(years_of(from_year(dates, now - 99)))
    gaps = np.diff(years, prepend=years[-1] - 100)
    widest, second = np.sort(np.append(gaps, 1))[[-1, -2]]
    start = int(gaps.argmax()) if widest >= max(2 * second, 3) else 0
    span = 100 - int(gaps[start])
    latest = now + _YEARS_AHEAD - (now + _YEARS_AHEAD - int(years[start] + span)) % 100
    earliest = latest - span
    # Births of 1920 to 1965 look just like leases of 2020 to 2065.
    could_be_later = earliest + 100 <= now + 1 and latest + 100 <= _LAST_STRPTIME_YEAR
    if could_be_later or span == 99:
        other = earliest + 100 if could_be_later else 1969
        raise InputError(
            f'"{name}" has two-digit years, and nothing shows their century. Give the earliest '
            f"year that they can mean, such as --first-year {earliest} or --first-year {other}."
        )
    return window_around(earliest, latest)
