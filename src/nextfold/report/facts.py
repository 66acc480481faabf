"""The labelled sentences under the verdict."""

from collections.abc import Iterator

from nextfold.report import words
from nextfold.report.record import Record
from nextfold.report.verdict import rules_compared
from nextfold.report.words import capital, counted, figure, interval, rule_name, span
from nextfold.scoring.demand import Demand
from nextfold.scoring.distribution import score_distribution
from nextfold.scoring.results import Comparison, Evaluation, Figure, RivalComparison, Scores

Facts = Iterator[tuple[str, str]]


def facts(record: Record) -> dict[str, str]:
    test = record.metrics.test
    tested = (*_test(record, test), *_threshold(record, test)) if test else ()
    return dict((*tested, *_engine(record), *_forecast(record), *_validation(record)))


def _test(record: Record, test: Scores) -> Facts:
    yield "Tested on", _tested_on(record, test)
    if record.outer_cuts:
        yield (
            "Nested",
            f"The whole search ran again in each of {counted(record.outer_cuts, 'outer cut')}. "
            "The score belongs to this procedure, and not to the saved model, which was then "
            "trained on all rows.",
        )
    for baseline in rules_compared(test, test.baseline_name)[1:]:
        scored = f"{capital(record.baseline)}: {figure(baseline.baseline)}"
        yield "Baseline", f"{scored}; {_gain(baseline)}."
    if test.reference:
        name = record.run.settings.reference
        subject = f'"{name}"' if name else "Your estimator"
        yield "Reference", f"{subject} scores {_rival(record, test, test.reference)}."
    for name, part in test.parts.items():
        yield words.PARTS[name], _part(part, test, "row")
    for name, level in test.levels.items():
        if name != test.score_by:
            yield f"One vote for each {name}", _part(level, test, name)
    if band := test.prediction_interval:
        covered = f"{words.share(band.level)} intervals held {band.coverage:.0%} of the test rows"
        yield "Prediction intervals", f"{covered}; mean width {figure(band.mean_width)}."


def _tested_on(record: Record, test: Scores) -> str:
    text = counted(test.rows, "row")
    if test.groups:
        text += f" of {counted(test.groups, 'group')}"
    if test.held_out:
        text += f', where "{record.run.settings.fold_column}" is {words.listed(test.held_out)}'
    elif test.groups == len(test.by_group) <= 4 and _has_only_new_groups(record):
        text += f" ({words.listed(sorted(each.group for each in test.by_group))})"
    if test.by_time:
        first, last = test.by_time[0].start, test.by_time[-1].end
        text += f", from {words.moment(first)} to {words.moment(last)}"
    if test.interval is None or "row" in test.units:
        return f"{text}."
    return f"{text}. The intervals count {words.units(test.units)}, not rows."


def _has_only_new_groups(record: Record) -> bool:
    side = record.run.plan["test"]
    return bool(side.get("groups")) and side["groups"] == side["new_groups"]


def _gain(found: Comparison) -> str:
    doubt = interval(found.gain_interval) if found.gain_interval else found.reason
    return f"gain of {figure(found.gain)} ({doubt or 'no interval'}): {found.verdict}"


def _part(part: Evaluation, test: Scores, unit: str) -> str:
    rule = rules_compared(part, test.baseline_name)[0]
    scores = f"{figure(part.model)} against {figure(rule.baseline)} for {rule_name(rule.name)}"
    return f"{scores}, on {counted(part.rows, unit)}; {_gain(rule)}."


def _rival(record: Record, test: Scores, rival: RivalComparison) -> str:
    text = figure(rival.baseline)
    has_other_metric = rival.metric != record.metrics.metric
    has_fewer_rows = test.score_by == "row" and rival.rows < test.rows
    if has_other_metric:
        text += f" in {words.metric_title(rival.metric)}"
    if has_fewer_rows:
        text += f" on the {counted(rival.rows, 'row')} that it predicts"
    if has_other_metric or has_fewer_rows:
        text += f", against the model's {figure(rival.model)}"
    return f"{text}; the model has a {_gain(rival)}"


def _threshold(record: Record, test: Scores) -> Facts:
    if not (demand := Demand.parse(record.run.calibration.chosen_by)):
        return
    rates = {name: test.metrics[name] for name in (demand.rate, demand.traded_for)}
    found = " and ".join(
        f"a {words.metric_title(name)} of {figure(rate.model)} ({interval(rate.interval)})"
        for name, rate in rates.items()
    )
    yield "Threshold", f"Chosen on validation for {demand}. On the test it gives {found}."


def _engine(record: Record) -> Facts:
    engine, test, mode = record.metrics.engine, record.metrics.test, record.run.settings.engine
    if mode == "only":
        yield "Model", f"Plain AutoML's own, trained on these folds: {engine.best}."
    elif test and test.automl:
        scores = _rival(record, test, test.automl)
        yield "mljar-supervised", f"Plain AutoML on the same folds ({engine.best}) scores {scores}."
    elif engine.ran:
        yield "mljar-supervised", f"Plain AutoML on the same folds chose {engine.best}."
    elif mode == "auto" and engine.reason:
        yield "mljar-supervised", engine.reason


def _forecast(record: Record) -> Facts:
    scores = record.metrics.test or record.metrics.validation
    if scores.ahead is None:
        return
    text = f"{words.distance(scores.ahead)} after the origin"
    if horizon := record.run.settings.horizon:
        text += (
            f". The model and the simple rules predict each window of {words.duration(horizon)} "
            "from what was known at its origin."
        )
    else:
        text += ", which is the end of training."
    yield "How far ahead", text
    if (bias := scores.metrics.get("bias")) and bias.interval:
        yield "Bias", describe_bias(bias)
    inputs = [each.name for each in record.run.schema.columns if each.role == "input"]
    yield "Assumed known in advance", f"{words.listed(inputs) or 'Only the calendar'}."


def is_biased(bias: Figure) -> bool:
    """Whether the interval of the bias excludes zero."""
    return bias.interval is not None and bias.interval[0] * bias.interval[1] > 0


def describe_bias(bias: Figure) -> str:
    said = "No clear bias"
    if is_biased(bias) and bias.interval:
        said = f"Too {'high' if bias.interval[0] > 0 else 'low'} on average"
    return f"{said}: {figure(bias.model)} ({interval(bias.interval)})."


def _validation(record: Record) -> Facts:
    validation = record.metrics.validation
    name, baseline = record.baseline, validation.baseline
    if strongest := validation.strongest_baseline:
        name, baseline = rule_name(strongest), validation.baselines[strongest]
    scores = f"{figure(validation.model)} against {figure(baseline)} for {name}"
    yield "Validation", f"{scores}, over {record.folds}. This score selected the model."
    if record.run.plan["rule"] == "monte-carlo" and validation.model is not None:
        cuts = score_distribution(validation.folds)
        yield (
            "Spread over the cuts",
            f"95% of them score {span(cuts['percentiles'])}; standard deviation "
            f"{figure(cuts['sd'])}. The mean's standard error, "
            f"{figure(cuts['standard_error'], 2)}, is for other cuts of this table, not for new "
            "data.",
        )
    claim = record.metrics.random_split
    if claim and claim.random is not None and claim.planned is not None:
        scores = f"{figure(claim.random)}, where these folds give {figure(claim.planned)}"
        yield "A random split", f"Would have claimed {scores} (one quick model)."
