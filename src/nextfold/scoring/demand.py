"""A ``threshold`` that is given as a demand, such as ``sensitivity>=0.9``."""

import re
from dataclasses import dataclass

from nextfold.errors import InputError

RATES = {
    "sensitivity": "sensitivity",
    "recall": "sensitivity",
    "specificity": "specificity",
    "ppv": "ppv",
    "precision": "ppv",
    "npv": "npv",
}
"""The rate that each accepted name stands for."""
_TRADED_FOR = {
    "sensitivity": "specificity",
    "specificity": "sensitivity",
    "ppv": "sensitivity",
    "npv": "specificity",
}


@dataclass(frozen=True)
class Demand:
    """The threshold must give a ``rate`` of at least ``least`` on the validation rows."""

    rate: str
    least: float

    @classmethod
    def parse(cls, threshold: float | str | None) -> "Demand | None":
        """Read the ``threshold`` option. None where it is a probability or a metric's name."""
        text = "".join(str(threshold).lower().split())
        if not re.search("[<>=≥≤]", text):
            return None
        if found := re.fullmatch(r"(\w+)(?:>=|≥)(\d*\.?\d+)(%?)", text):
            name, number, percent = found.groups()
            least = float(number) / (100 if percent else 1)
            if name in RATES and 0 < least <= 1:
                return cls(RATES[name], least)
        raise InputError(
            f'Cannot use "{threshold}" as a threshold. Write a demand in quotes, as in '
            f'--threshold "sensitivity>=0.9", with a share up to 1 and one of: {", ".join(RATES)}.'
        )

    @property
    def traded_for(self) -> str:
        """The rate that meeting the demand costs. The best threshold gives up least of it."""
        return _TRADED_FOR[self.rate]

    def is_met_by(self, rate: float) -> bool:
        return round(rate, 10) >= self.least

    def __str__(self) -> str:
        return f"{self.rate}>={self.least:.10g}"
