"""Public holidays as inputs. The dates are saved, so a model needs no list of holidays later."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextfold.errors import InputError
from nextfold.saving import saved
from nextfold.timeline.durations import DAY
from nextfold.timeline.timing import Timing

_YEARS_AHEAD = 30
_NEAR_DAYS = 7


@saved
@dataclass(frozen=True, eq=False)
class Holidays:
    """Sorted ``days`` since 1970, a code for the name of each, and the days in one step."""

    days: np.ndarray
    codes: np.ndarray
    step: int

    @classmethod
    def of(cls, region: str, timing: Timing | None) -> "Holidays":
        """The holidays of a country, such as "DE", or of a region, such as "DE-BY"."""
        import holidays

        if timing is None or timing.values.dtype.kind != "M":
            raise InputError(
                "--holidays needs a --time column of dates. Name one, or leave it out."
            )
        first, last = (moment.item().year for moment in (timing.values.min(), timing.values.max()))
        country, _, part = region.replace("_", "-").partition("-")
        try:
            named = holidays.country_holidays(
                country.upper(), part.upper() or None, range(first - 1, last + _YEARS_AHEAD)
            )
        except NotImplementedError as error:
            raise InputError(
                f"Cannot use --holidays {region}: {str(error).rstrip('.')}. Give a country's ISO "
                "code, such as US, or a region's, such as DE-BY."
            ) from None
        if not named:
            raise InputError(
                f"No holidays of {region} are known from {first}. Leave out --holidays."
            )
        dates = sorted(named)
        codes = np.unique([named[date] for date in dates], return_inverse=True)[1]
        step = max(round(timing.grid.step.length / DAY), 1) if timing.grid.regular else 1
        return cls(np.array(dates, "M8[D]").astype(np.int64), codes, step)

    @property
    def columns(self) -> list[tuple[str, Literal["number", "category"]]]:
        """The name and kind of each column that a call gives."""
        return [
            ("holiday", "number"),
            ("which holiday", "category"),
            ("nearness of the next holiday", "number"),
            ("nearness of the last holiday", "number"),
        ]

    def __call__(self, days: np.ndarray) -> list[np.ndarray]:
        """The holidays within the step that starts on each day, and how near others lie."""
        first, after = (np.searchsorted(self.days, day) for day in (days, days + self.step))
        padded = np.concatenate([[-np.inf], self.days, [np.inf]])
        ahead, behind = padded[after + 1] - (days + self.step - 1), days - padded[first]
        return [
            (after - first).astype(float),
            np.where(after > first, self.codes.take(first, mode="clip") + 1.0, 0.0),
            *(np.where(away <= _NEAR_DAYS, 1 / away, 0.0) for away in (ahead, behind)),
        ]
