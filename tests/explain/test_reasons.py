from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from nextfold.explain import leading_reasons
from nextfold.table import Target


def test_a_linear_model_gives_each_input_its_own_term(known, correlated):
    model = known(lambda a, b, c, d: 3 * a - 2 * b + c, correlated)
    found = model.reasons(correlated[:50])
    expected = (correlated[:50] - correlated.mean(axis=0)) * [3, -2, 1, 0]
    assert found.drop(columns="base").to_numpy() == pytest.approx(expected, abs=0.05)
    assert (found["x3"] == 0).all()


def test_inputs_that_act_in_pairs_get_their_exact_shapley_values(known, correlated):
    model = known(lambda a, b, c, d: a * b + np.maximum(b, c) + np.sin(d), correlated)
    row, exact = correlated[0], np.zeros(4)
    for order in permutations(range(4)):
        rows = model.background.matrix.copy()
        for column in order:
            before = model.function(*rows.T).mean()
            rows[:, column] = row[column]
            exact[column] += (model.function(*rows.T).mean() - before) / 24
    assert model.reasons(row[None]).iloc[0, :4].tolist() == pytest.approx(exact)


def test_reasons_add_up_and_do_not_depend_on_the_batch(known, correlated):
    model = known(lambda a, b, c, d: np.where(np.isnan(a), 7, a * b * c * np.exp(d)), correlated)
    correlated[3, 0] = np.nan
    found = model.reasons(correlated)
    assert found.sum(axis=1).tolist() == pytest.approx(model.function(*correlated.T))
    assert model.reasons(correlated[[999, 3]]).to_numpy() == pytest.approx(found.loc[[999, 3]])


@pytest.mark.parametrize(("positive", "explained"), [(None, np.max), (1, lambda p, axis: p[:, 1])])
def test_classes_explain_the_positive_or_the_likeliest(known, correlated, positive, explained):
    def softmax(*columns):
        odds = np.exp(np.column_stack(columns[:3]))
        return odds / odds.sum(axis=1, keepdims=True)

    model = known(softmax, correlated, target=Target("y", "multiclass", tuple("abc"), positive))
    expected = explained(softmax(*correlated[:20].T), axis=1)
    assert model.reasons(correlated[:20]).sum(axis=1).tolist() == pytest.approx(expected)


def test_the_background_keeps_correlations_but_no_row(known):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(1_000, 6))
    matrix[:, 1] += 2 * matrix[:, 0]
    background = known(None, matrix).background.matrix
    assert np.corrcoef(background.T) == pytest.approx(np.corrcoef(matrix.T), abs=0.15)
    assert background.mean(axis=0) == pytest.approx(matrix.mean(axis=0), abs=0.03)
    shared_values = (background[:, None] == matrix[None]).sum(axis=2)
    assert shared_values.max() <= 2


def test_the_leading_reasons_still_add_up():
    table = pd.DataFrame(
        {"a": [1.0, -5], "b": [-3.0, 2], "c": [0.5, 1], "base": 10.0}, index=[7, 8]
    )
    assert leading_reasons(table, 2).to_dict("index")[7] == {
        "reason_1": "b",
        "contribution_1": -3,
        "reason_2": "a",
        "contribution_2": 1,
        "other_inputs": 0.5,
        "base": 10,
    }
    assert leading_reasons(table, 9).select_dtypes(float).sum(axis=1).tolist() == [8.5, 8]
