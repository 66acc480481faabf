import numpy as np
import pandas as pd
import pytest

from nextfold.planning import plan


@pytest.fixture
def make():
    """Plan a table of these columns, with a random input and, unless given, a random target."""

    def make(columns, **options):
        frame = pd.DataFrame(columns)
        x, y = np.random.default_rng(0).normal(size=(2, len(frame)))
        return plan(frame.assign(x=x, y=frame.get("y", y)), target="y", **options)

    return make
