"""A methods paragraph for a paper, made from a run's facts."""

from collections.abc import Iterator

from nextfold.report import words
from nextfold.report.record import Record
from nextfold.report.verdict import rules_compared
from nextfold.report.words import counted, figure, rule_name, span
from nextfold.scoring.demand import Demand
from nextfold.scoring.results import Comparison, Interval, Scores
from nextfold.splits.plan import REASONS

_MOST_INPUTS = 8


def methods(record: Record) -> str:
    parts = (_data, _design, _selection, _calibration, _results, _software)
    return " ".join(sentence for part in parts for sentence in part(record))


def _data(record: Record) -> Iterator[str]:
    run, plan = record.run, record.run.plan
    inputs = words.listed([each.name for each in run.schema.columns], _MOST_INPUTS)
    task = run.target.task + " classification" * bool(run.target.classes)
    yield (
        f'We predicted "{run.target.name}" ({task}) from {inputs}, in a '
        f"table of {counted(plan['rows'], 'row')}."
    )
    if left_out := sum(plan["left_out"].values()):
        reasons = [f"{n:,} {REASONS[why]}" for why, n in plan["left_out"].items() if n]
        yield f"We left out {counted(left_out, 'row')}: {words.joined(reasons)}."
    if run.settings.weight:
        yield f'Rows were weighted by "{run.settings.weight}".'


def _design(record: Record) -> Iterator[str]:
    plan, settings, test = record.run.plan, record.run.settings, record.metrics.test
    yield f"The evaluation was designed for predictions of {plan['question']}."
    if test and record.outer_cuts:
        yield (
            f"We used nested cross-validation with {counted(record.outer_cuts, 'outer cut')}, "
            f"which together tested {_size(test.rows, test.groups)}. All model selection and "
            "calibration was repeated within each cut, so the score estimates the procedure. The "
            "final model was made by the same procedure from all rows."
        )
    elif plan["test"]["rows"]:
        held = _size(plan["test"]["rows"], plan["test"].get("groups"))
        yield f"A test set of {held} was reserved before training and took no part in any choice."
    if settings.horizon:
        yield (
            f"Scored periods were cut into windows of {words.duration(settings.horizon)}, each "
            "predicted from what was known at its origin, without refitting."
        )
    if settings.gap:
        yield f"A gap of {words.duration(settings.gap)} preceded each scored period."


def _selection(record: Record) -> Iterator[str]:
    metrics, development = record.metrics, record.run.plan["development"]
    candidates = sum(each.source != "blend" for each in metrics.leaderboard)
    rows = _size(development["rows"], development.get("groups"))
    by_group = ", with one prediction for each group," * (metrics.validation.score_by == "group")
    yield (
        f"We compared {counted(candidates, 'candidate model')} by {record.metric}{by_group} on "
        f"{record.folds} of {rows}."
    )
    members = metrics.model.members
    shares = [f"{each.name} ({each.weight:.0%})" for each in members]
    chosen = members[0].name if len(members) == 1 else f"a blend of {words.joined(shares)}"
    yield f"The final model was {chosen}, {words.FINAL_MODELS[metrics.model.final_model]}."


def _calibration(record: Record) -> Iterator[str]:
    calibration = record.run.calibration
    if not record.run.target.classes:
        yield (
            f"{words.share(calibration.level)} prediction intervals were made from the validation "
            "residuals by split conformal prediction."
        )
    elif calibration.chosen_by:
        yield (
            f"The decision threshold, {calibration.threshold:.3g}, was chosen on validation rows "
            f"{threshold_goal(calibration.chosen_by)}."
        )


def threshold_goal(chosen_by: str) -> str:
    if demand := Demand.parse(chosen_by):
        return f"for a {words.metric_title(demand.rate)} of at least {demand.least:g}"
    return f"to maximise {words.metric_title(chosen_by)}"


def _results(record: Record) -> Iterator[str]:
    test = record.metrics.test
    if test is None:
        yield (
            f"The validation {record.metric} was {figure(record.metrics.validation.model)}. It "
            "selected the model, and no independent test was scored."
        )
        return
    yield f"The test {record.metric} was {_estimate(test.model, test.interval)}."
    for rule in rules_compared(test, test.baseline_name):
        yield _against(rule_name(rule.name), rule)
    if test.reference and test.reference.metric == record.metrics.metric:
        yield _against("the reference", test.reference)
    yield from _uncertainty(test)
    if earlier := record.metrics.earlier_looks:
        yield f"{counted(earlier, 'earlier run')} had been scored on the same test rows."
    for finding in record.findings:
        if finding.undermines:
            yield f'The audit\'s check "{finding.id}" found that the score may be optimistic.'


def _uncertainty(test: Scores) -> Iterator[str]:
    if test.interval:
        yield f"Confidence intervals (CI) took {words.units(test.units)} as the independent units."
    if count := sum(map(len, test.by_subgroup.values())):
        yield f"Verdicts on {counted(count, 'subgroup')} were adjusted by Holm's method."


def _software(record: Record) -> Iterator[str]:
    versions, settings = record.metrics.versions, record.run.settings
    names = ["nextfold", *["mljar-supervised"] * record.metrics.engine.ran, "python"]
    used = [f"{name} {versions[name]}" for name in names if name in versions]
    yield f"We used {words.joined(used).replace('python', 'Python')}, with seed {settings.seed}."


def _size(rows: int, groups: int | None) -> str:
    return counted(rows, "row") + (f" from {counted(groups, 'group')}" if groups else "")


def _estimate(value: float | None, ends: Interval | None) -> str:
    return figure(value) + (f" (95% CI {span(ends)})" if ends else "")


def _against(name: str, found: Comparison) -> str:
    gain = _estimate(found.gain, found.gain_interval)
    return f"Against {name}, which scored {figure(found.baseline)}, the paired gain was {gain}."
