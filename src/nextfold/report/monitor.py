"""The result of ``nextfold score`` in words: as a page, a notebook fragment and terminal text."""

from collections.abc import Iterator

from nextfold.records import Manifest
from nextfold.records.monitoring import Change, MonitoringMetrics
from nextfold.report import words
from nextfold.report.cautions import falls_short
from nextfold.report.facts import describe_bias, is_biased
from nextfold.report.summary import Summary, describe_task
from nextfold.report.text import as_text
from nextfold.report.verdict import Tile, rules_compared
from nextfold.report.words import capital, counted, figure, interval
from nextfold.scoring.results import Scores

_ANSWERS = {
    "worse": "The model has got worse than its {} score.",
    "better": "The model does better than its {} score.",
    "inconclusive": "These rows do not show that the model has got worse than its {} score.",
}
_LEFT_OUT = {
    "trained_on": "that the model trained on, or from the same period",
    "gap": "in the gap after training",
    "closed_test": "of the test set that the run has not scored yet",
    "no_target": "without a target",
}
_MOST_DRIFTS = 3


def render_page(found: MonitoringMetrics, run: Manifest) -> str:
    from nextfold.report.page import templates

    page = templates().get_template("monitor.html")
    metric = capital(words.metric_title(found.metric))
    return page.render(summary=_summary(found, run), found=found, run=run, metric=metric)


def render_fragment(found: MonitoringMetrics, run: Manifest) -> str:
    from nextfold.report.page import templates

    return templates().get_template("notebook.html").render(summary=_summary(found, run))


def render_text(found: MonitoringMetrics, run: Manifest) -> str:
    text = as_text(_summary(found, run))
    return f"{text}\nTo retrain: {found.retrain}" if found.worse and found.retrain else text


def _summary(found: MonitoringMetrics, run: Manifest) -> Summary:
    change, drifted = found.change, sum(each.drifted for each in found.drift)
    if change:
        answer, grounds = _ANSWERS[change.verdict].format(change.against), _grounds(found, change)
        tiles = _tiles(found, change)
    else:
        answer = f'No new row has a value of "{run.target.name}", so there is no score.'
        grounds = "Only the drift of the inputs is measured."
        tiles = (Tile("Drifted inputs", f"{drifted:,}", f"of {len(found.drift):,}"),)
    return Summary(
        title=f'Predicting "{run.target.name}" on new rows',
        task=describe_task(run),
        question=run.plan["question"],
        verdict=change.verdict if change else None,
        tone=change.verdict if change else "untested",
        answer=answer,
        grounds=grounds,
        tiles=tiles,
        facts=dict((*(_scores(found.test) if found.test else ()), *_rows_and_drift(found))),
        cautions=(*_too_narrow(found.test), *found.cautions),
        notes=found.notes,
    )


def _grounds(found: MonitoringMetrics, change: Change) -> str:
    reason = f"{capital(change.reason)}." if change.reason else ""
    if change.difference is None:
        return reason
    scores = f"is {figure(change.now)}, where it was {figure(change.then)}"
    metric = words.metric_title(found.metric)
    return f"On {counted(change.rows, 'new row')}, its {metric} {scores}. {reason}".strip()


def _tiles(found: MonitoringMetrics, change: Change) -> tuple[Tile, ...]:
    direction = "higher" if found.greater_is_better else "lower"
    label = f"New {words.metric_title(found.metric)} ({direction} is better)"
    then = Tile(
        f"{capital(change.against)} score", figure(change.then), interval(change.then_interval)
    )
    if not change.rows and found.test:
        return Tile(label, figure(found.test.model), interval(found.test.interval)), then
    return (
        Tile(label, figure(change.now), interval(change.now_interval)),
        then,
        Tile("Difference", figure(change.difference), interval(change.interval)),
    )


def _scores(test: Scores) -> Iterator[tuple[str, str]]:
    scored = counted(test.rows, "row")
    if test.groups:
        scored += f" of {counted(test.groups, 'group')}"
    if test.by_time:
        first, last = test.by_time[0].start, test.by_time[-1].end
        scored += f", from {words.moment(first)} to {words.moment(last)}"
    yield "Scored", f"{scored}."
    rule = rules_compared(test, test.baseline_name)[0]
    scores = (
        f"{figure(test.model)} against {figure(rule.baseline)} for {words.rule_name(rule.name)}"
    )
    gain = f"gain {figure(rule.gain)} ({interval(rule.gain_interval)})"
    yield "Simple rule", f"The model scores {scores}; {gain}: {rule.verdict}."
    if (bias := test.metrics.get("bias")) and is_biased(bias):
        yield "Bias", describe_bias(bias)
    for name, part in test.parts.items():
        yield words.PARTS[name], f"{figure(part.model)}, on {counted(part.rows, 'row')}."
    if band := test.prediction_interval:
        covered = f"{words.share(band.level)} intervals held {band.coverage:.0%} of the rows"
        yield "Prediction intervals", f"{covered}; mean width {figure(band.mean_width)}."


def _too_narrow(test: Scores | None) -> Iterator[str]:
    band = test.prediction_interval if test else None
    if band and falls_short(band):
        yield (
            f"The {words.share(band.level)} prediction intervals held only {band.coverage:.0%} of "
            "these rows, so do not rely on them."
        )


def _rows_and_drift(found: MonitoringMetrics) -> Iterator[tuple[str, str]]:
    counts = vars(found.left_out) | ({} if found.test else {"no_target": 0})
    left_out = [f"{counted(rows, 'row')} {_LEFT_OUT[why]}" for why, rows in counts.items() if rows]
    yield "Left out", f"{'; '.join(left_out) or 'No rows'}."
    drifted = [each for each in found.drift if each.drifted]
    described = [
        f'"{each.input}" ({each.importance:.0%} of the importance): {each.description}.'
        for each in drifted[:_MOST_DRIFTS]
    ]
    if more := drifted[_MOST_DRIFTS:]:
        described.append(f"Also {words.listed([each.input for each in more])}.")
    yield "Drift", " ".join(described) or "No input has clearly drifted."
