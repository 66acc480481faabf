"""The words of the first screen and of the methods, for results that are set by hand."""

import shutil
import zipfile
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest

from nextfold.audit.finding import Finding
from nextfold.records.metrics import EngineSummary
from nextfold.report import summary_html, write_report
from nextfold.report.methods import methods
from nextfold.report.record import Record
from nextfold.report.summary import summarise
from nextfold.report.text import as_text
from nextfold.scoring.results import RivalComparison, RuleComparison, Slice, Subgroup

SAVED = Path(__file__).parents[1] / "runs"
GAINS = {"better": (2, (1, 3)), "inconclusive": (1, (-1, 3)), "worse": (-2, (-3, -1))}


def compared(verdict):
    gain, ends = GAINS[verdict]
    reason = "the interval of the gain includes zero" if verdict == "inconclusive" else None
    figures = {"baseline": 8 + gain, "gain": gain, "gain_interval": ends}
    return figures | {"verdict": verdict, "reason": reason}


def record(metrics=None, settings=None, findings=(), **test):
    """A regression run that scores 8, where the median scores 800."""
    saved = Record.read(SAVED / "format-1")
    plain = {"model": 8, "interval": (7, 9), "baseline": 800, "gain": 792, "simple": None}
    plain |= {"gain_interval": (700, 900), "baseline_name": "median", "baselines": {}}
    plain |= {"verdict": "better", "baseline_verdict": "better"}
    changes = {"task": "regression", "metric": "mae", "greater_is_better": False}
    changes |= {"test": replace(saved.metrics.test, **plain | test), **(metrics or {})}
    run = replace(saved.run, settings=saved.run.settings.model_copy(update=settings))
    return Record(run, replace(saved.metrics, **changes), findings)


@pytest.mark.parametrize(
    ("verdict", "answer", "grounds"),
    [
        ("better", "The model beats the strongest", "20% lower than that rule's"),
        ("inconclusive", "The test cannot tell the model from the strongest", "beats the median"),
        ("worse", "The model does worse than the strongest", "33% higher"),
    ],
)
def test_the_strongest_rule_leads_and_the_median_stays(verdict, answer, grounds):
    simple = RuleComparison(name="last_value", **compared(verdict))
    summary = summarise(record(simple=simple, verdict=verdict))
    assert summary.verdict == summary.tone == verdict
    assert summary.answer == f"{answer} simple rule, the last known value."
    assert grounds in summary.grounds
    assert "99" not in summary.grounds
    assert float(summary.tiles[1].value) == simple.baseline
    assert summary.facts["Baseline"].startswith("The median: 800; gain of 792")


def test_beating_the_rule_but_not_the_median_is_no_win():
    simple = RuleComparison(name="last_value", **compared("better"))
    summary = summarise(record(simple=simple, baseline_verdict="worse", **compared("worse")))
    assert (summary.verdict, summary.answer) == ("worse", "The model does worse than the median.")
    assert summary.grounds.endswith("The model beats the last known value.")


def test_a_finding_that_undermines_the_score_stands_beside_the_verdict():
    findings = (
        Finding("a", "caution", "Grave.", undermines=True, accepted=True),
        Finding("b", "caution", "Mild."),
        Finding("c", "caution", "Examined.", accepted=True),
    )
    summary = summarise(record(findings=findings))
    assert (summary.verdict, summary.tone) == ("better", "inconclusive")
    text = as_text(summary)
    assert text.index("Verdict") < text.index("Grave.") < text.index("Score") < text.index("Mild.")
    assert "Examined." not in text
    assert 'check "a" found that the score may be optimistic' in methods(record(findings=findings))


def test_the_label_that_was_held_out_is_named():
    summary = summarise(record(settings={"fold_column": "clinic"}, held_out=("North",)))
    assert 'where "clinic" is "North"' in summary.facts["Tested on"]
    assert "--outer-folds all" in summary.notes[0]


def test_plain_automl_gets_its_paired_gain_or_the_reason_for_its_absence():
    automl = RivalComparison(rows=10**6, metric="mae", model=8, **compared("better"))
    ran = record({"engine": EngineSummary(ran=True, best="Linear")}, automl=automl)
    assert summarise(ran).facts["mljar-supervised"] == (
        "Plain AutoML on the same folds (Linear) scores 10.0; the model has a gain of 2.00 "
        "(95% interval 1.00 to 3.00): better."
    )
    skipped = EngineSummary(ran=False, reason="It did not run, because a fold lacks a class.")
    facts = summarise(record({"engine": skipped}, {"engine": "auto"})).facts
    assert facts["mljar-supervised"] == skipped.reason


@pytest.mark.parametrize(("seconds", "is_said"), [(12.5, False), (31, True)])
def test_an_overrun_is_reported(seconds, is_said):
    notes = summarise(record({"seconds": {"total": seconds}}, {"budget": 12})).notes
    assert ("The run took 31.0 s, which is over its budget of 12 s." in notes) == is_said


def test_a_nested_score_belongs_to_the_procedure():
    nested = record(outer_folds=(Slice(rows=5, model=8, baseline=9),) * 6, groups=6)
    assert "belongs to this procedure" in summarise(nested).facts["Nested"]
    assert "--outer-folds" not in as_text(summarise(nested))
    assert "nested cross-validation with 6 outer cuts" in methods(nested)
    assert "was reserved" not in methods(nested)


def test_only_a_subgroup_that_is_clearly_worse_gets_a_caution():
    facts = {"name": "median", "rows": 50, "units": {}, "model": 8}
    facts |= dict.fromkeys(["interval", "bias", "bias_interval"])
    sure = Subgroup(value="north", **facts, **compared("worse"))
    doubted = replace(sure, value="south", verdict="inconclusive")
    cautions = summarise(record(by_subgroup={"region": (sure, doubted)})).cautions
    assert [text for text in cautions if "region" in text] == [
        'The model does worse than the median where "region" is "north" (8.00 against 6.00).'
    ]


def test_the_methods_give_the_score_and_its_comparison():
    text = methods(record())
    assert "The test mean absolute error was 8.00 (95% CI 7.00 to 9.00)." in text
    assert "the median, which scored 800, the paired gain was 792 (95% CI 700 to 900)." in text


@pytest.mark.parametrize("archive", sorted(SAVED.glob("format-1-kinds/*")), ids=lambda p: p.stem)
def test_a_run_of_format_1_is_rendered(archive, tmp_path):
    with zipfile.ZipFile(archive) as files:
        files.extractall(tmp_path)
    folder = next(tmp_path.rglob("run.json")).parent
    shutil.rmtree(folder / "automl", ignore_errors=True)
    write_report(folder)
    page = (folder / "report.html").read_text("utf-8")
    assert summarise(Record.read(folder)).answer in unescape(summary_html(folder))
    assert "<h2>Methods</h2>" in page
    assert "automl/README.html" not in page


def test_the_engines_report_is_linked_where_it_exists(tmp_path):
    folder = shutil.copytree(SAVED / "format-1", tmp_path / "run")
    write_report(folder)
    assert '<a href="automl/README.html">' in (folder / "report.html").read_text("utf-8")
