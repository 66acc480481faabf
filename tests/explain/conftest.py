import numpy as np
import pytest

from nextfold.explain import learn_background, learn_effects, reasons, sources_of
from nextfold.features import Inputs
from nextfold.table import Column, Schema, Target


class Known:
    """A model that is a known function of a matrix, and its explanations."""

    def __init__(self, function, matrix, columns=None, target=None):
        self.function, self.rows = function, Inputs(matrix)
        names = [f"x{i}" for i in range(matrix.shape[1])]
        self.columns = columns or [Column(name, "number") for name in names]
        self.target = target or Target("y", "regression", (), None)
        self.sources = sources_of(Schema(tuple(self.columns)), None)
        self.background = learn_background(self.rows, self.sources, 0)

    def predict(self, inputs):
        return self.function(*inputs.matrix.T)

    def reasons(self, matrix):
        rows = Inputs(matrix)
        return reasons(self.predict, rows, self.predict(rows), self.background, self.target)

    def effects(self):
        found = learn_effects(self.predict, self.rows, self.sources, self.columns, self.target, 0)
        return {effect.input: effect for effect in found}


@pytest.fixture
def known():
    return Known


@pytest.fixture
def correlated():
    """x0 and x1 correlate at 0.9. x2 and x3 are independent."""
    matrix = np.random.default_rng(0).normal(size=(1_000, 4))
    matrix[:, 1] = 0.9 * matrix[:, 0] + 0.19**0.5 * matrix[:, 1]
    return matrix
