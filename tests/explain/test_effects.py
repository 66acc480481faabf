import numpy as np
import pandas as pd
import pytest

from nextfold.report.effects import picture, sentence
from nextfold.table import Column, Target


def slope(effect):
    return np.polyfit(effect.shape.x, effect.shape.changes, 1)[0]


def test_correlated_inputs_keep_their_own_signs(known, correlated):
    """x1 rises with the prediction, and yet it lowers it."""
    effects = known(lambda a, b, c, d: 3 * a - b + 0.5 * c, correlated).effects()
    assert list(effects) == ["x0", "x1", "x2", "x3"]
    assert [slope(effects[name]) for name in ("x0", "x1", "x2")] == pytest.approx([3, -1, 0.5])
    assert (effects["x3"].strength, effects["x3"].shape) == (0, None)


def test_a_curve_is_not_bent_by_rows_that_cannot_occur(known, correlated):
    def wild_off_the_data(a, b, c, d):
        return a + 100 * np.maximum(a - b - 2.5, 0)

    assert slope(known(wild_off_the_data, correlated).effects()["x0"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda x: -2 * x, 'As "x0" goes from 0 to 10, the predicted "y" falls by 20.0.'),
        (lambda x: -((x - 4) ** 2), 'The predicted "y" is highest where "x0" is near 4, 36.0 '),
        (lambda x: abs(x - 6), 'The predicted "y" is lowest where "x0" is near 6, 6.00 lower '),
    ],
)
def test_the_sentence_follows_the_curve(known, function, said):
    effect = known(function, np.arange(1_100.0)[:, None] % 11).effects()["x0"]
    assert sentence(effect, "y").startswith(said)


def test_categories_are_named_and_probabilities_are_in_points(known):
    def churn(code):
        yes = np.select([code == 0, code == 1], [0.5, 0.1], 0.2)
        return np.column_stack([1 - yes, yes])

    columns = [Column("contract", "category", categories=("monthly", "yearly"))]
    target = Target("churn", "binary", ("no", "yes"), 1)
    codes = np.resize([0, 1, np.nan], (300, 1))
    shown = picture(known(churn, codes, columns, target).effects()["contract"], "churn")
    assert shown.sentence == (
        'Where "contract" is "monthly", the probability of "yes" is 40 percentage points higher '
        'than where it is "yearly".'
    )
    assert [bar.label for bar in shown.bars] == ["monthly", "(blank)", "yearly"]


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda t: 5.0 * (t.day_of_week == 5) + (t.hour == 3), "highest on Saturday, 5.00 more"),
        (lambda t: 5.0 * (t.hour == 18) + (t.day_of_week == 5), "highest at 18:00, 5.00 more"),
        (lambda t: t.day_of_year + 20.0 * (t.day_of_week == 5), "rises by 3"),
    ],
)
def test_a_date_is_shown_by_the_cycle_or_trend_that_matters(known, function, said):
    seconds = pd.date_range("2023-01-01", periods=1_700, freq="5h", unit="s").asi8[:, None] * 1.0

    def model(values):
        return np.asarray(function(pd.to_datetime(values, unit="s")))

    effect = known(model, seconds, [Column("when", "datetime")]).effects()["when"]
    assert said in sentence(effect, "y")


def test_a_gap_that_matters_is_shown(known, correlated):
    correlated[::5, 0] = np.nan
    effect = known(lambda a, *_: np.where(np.isnan(a), 9, a / 10), correlated).effects()["x0"]
    assert sentence(effect, "y").startswith('Where "x0" is blank, the predicted "y" is ')


def test_on_a_wide_table_the_drivers_are_found(known):
    matrix = np.random.default_rng(0).normal(size=(500, 300))
    effects = known(lambda *x: 2 * x[250] + x[7] ** 2, matrix).effects()
    assert [name for name, effect in effects.items() if effect.strength] == ["x250", "x7"]
