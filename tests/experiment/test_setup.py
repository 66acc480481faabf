from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.experiment.idle_options import idle_options
from nextfold.experiment.reference import _of_run
from nextfold.experiment.setup import new_experiment


def experiment(data, plan=None, **options):
    options = {"target": "y", **options}
    return new_experiment(data, options, plan=plan, cv=None, candidates=None, trust=False)


@pytest.fixture
def panel(machines):
    """Each machine starts one day after the one before."""
    days = np.arange(240) % 8 + np.arange(240) // 8
    return machines.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))


def test_a_plan_that_is_no_forecast_takes_no_horizon(days):
    plan = nf.plan(days, target="y", time="date", split="kfold")
    with pytest.raises(nf.InputError, match='"kfold" of the plan does not use --horizon'):
        experiment(days, plan, horizon="7d")


def test_no_command_is_offered_that_would_make_other_cuts(train, machines, tmp_path):
    machines.to_csv(path := tmp_path / "machines.csv", index=False)
    plan = nf.plan(path, target="y", folds=2)
    assert train(path, plan=plan).manifest.command.startswith("nextfold run")
    reseeded = train(path, plan=plan, seed=1).manifest
    assert reseeded.command is None
    assert reseeded.python.startswith("nf.reproduce")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"holidays": "US", "features": "a"}, "--holidays had no effect, because the time is no"),
        ({"holidays": "US", "engine": "only"}, "--holidays had no effect, because plain AutoML"),
        ({"holidays": "US", "split": "time-per-group"}, "which a holiday would name"),
        (
            {"past_only": "b", "split": "group"},
            '"b" (--past-only), because the rule',
        ),
        (
            {"past_only": "b", "engine": "only"},
            '"b" (--past-only), because plain AutoML',
        ),
        ({"explain": 1, "engine": "off"}, "--explain had no effect, because plain AutoML"),
        ({"level": 0.8, "target": "high", "drop": "y"}, "--level had no effect"),
        ({"reference": "b", "test_size": 0}, "not compared with the reference"),
    ],
)
def test_an_option_without_effect_is_named(panel, options, said):
    rule = {"group": "machine", "time": "day", "split": "time"}
    made = experiment(panel.assign(high=np.arange(240) % 3 == 0), **rule | options)
    (note,) = idle_options(made)
    assert said in note


def test_options_that_take_effect_get_no_note(panel):
    options = {"holidays": "US", "past_only": "a", "level": 0.8, "reference": "b"}
    assert not list(idle_options(experiment(panel, time="day", **options)))


def test_a_run_reports_an_option_without_effect(train, machines):
    run = train(machines, reference="b", test_size=0)
    assert any("not compared with the reference" in note for note in run.metrics["notes"])


def test_a_reference_run_sees_no_past_of_the_groups_that_are_new(panel):
    made = experiment(panel, group="machine", time="day", split="group-time", horizon="2d")
    given = []

    def over(period, threads):
        given.extend(period.history.index)
        return SimpleNamespace(values=np.zeros(len(period.frame)))

    _of_run(SimpleNamespace(predictor=lambda _: SimpleNamespace(history=True, over=over)), made)
    assert len(made.plan.left_out["test_group_past"])
    assert given == made.plan.test.tolist()
