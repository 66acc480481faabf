import numpy as np
import pytest

from nextfold.scoring.natural_range import NaturalRange

RNG = np.random.default_rng(0)
TARGETS = {
    "counts": (RNG.poisson(4, 500), (0, None)),
    "prices": (RNG.lognormal(3, 1, 500), (0, None)),
    "debts": (-RNG.lognormal(3, 1, 500), (None, 0)),
    "changes": (RNG.normal(size=500), (None, None)),
    "shares": (RNG.beta(2, 1, 500), (0, 1)),
    "percentages": (100 * RNG.beta(2, 1, 500), (0, 100)),
    "stars": (RNG.integers(1, 6, 500), (1, 5)),
    "nights": (1 + RNG.poisson(3, 500), (1, None)),
    "ages": (RNG.uniform(18, 80, 500), (0, None)),
    "a trend that is about to pass 100": (np.linspace(20, 99, 500), (0, None)),
    "a price that has been raised twice": (np.repeat([5, 6, 7], 100), (0, None)),
}


@pytest.mark.parametrize("name", TARGETS)
def test_the_ends_are_those_that_the_target_keeps_to(name):
    values, ends = TARGETS[name]
    assert NaturalRange.of(values.astype(float)) == NaturalRange(*ends)


def test_the_oldest_patient_is_no_limit_however_many_rows_she_has():
    patients = np.tile(np.arange(30), 20)
    assert NaturalRange.of(40.0 + patients, patients) == NaturalRange(0, None)
