"""The answer at the top of a report: how the model compares with the strongest simple rule."""

from dataclasses import dataclass

from nextfold.report.record import Record
from nextfold.report.words import capital, counted, figure, interval, rule_name
from nextfold.scoring.results import WORST_FIRST, Comparison, Evaluation, RuleComparison, Scores

_COMPARED = {
    "better": "The model beats {}.",
    "inconclusive": "The test cannot tell the model from {}.",
    "worse": "The model does worse than {}.",
}


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Answer:
    """``verdict`` is None when there is no test score."""

    verdict: str | None
    sentence: str
    grounds: str
    tiles: tuple[Tile, ...]


def rules_compared(scores: Evaluation, baseline_name: str) -> list[RuleComparison]:
    """The comparison with the strongest simple rule, then that with the baseline if it differs."""
    baseline = RuleComparison(
        name=baseline_name,
        baseline=scores.baseline,
        gain=scores.gain,
        gain_interval=scores.gain_interval,
        verdict=scores.baseline_verdict or scores.verdict,
        reason=scores.reason,
    )
    simple = scores.simple
    return [simple, baseline] if simple and simple.name != baseline_name else [baseline]


def answer(record: Record) -> Answer:
    test = record.metrics.test
    if test is None:
        return _untested(record)
    rules = rules_compared(test, test.baseline_name)
    strongest, deciding = rules[0], min(rules, key=lambda each: WORST_FIRST.index(each.verdict))
    name = rule_name(deciding.name)
    is_second_rule = deciding is strongest and len(rules) > 1
    named = f"the strongest simple rule, {name}" if is_second_rule else name
    grounds = [
        _grounds(record, test, deciding, "that rule's" if is_second_rule else f"that of {name}")
    ]
    grounds += [
        _COMPARED[each.verdict].format(rule_name(each.name))
        for each in rules
        if each.verdict != deciding.verdict
    ]
    if test.reference:
        grounds.append(_COMPARED[test.reference.verdict].format("the reference"))
    if len(rules) > 1:
        rule = Tile("Strongest simple rule", figure(strongest.baseline), rule_name(strongest.name))
    else:
        rule = Tile("Baseline", figure(test.baseline), f"{record.baseline} of training rows")
    gain = "Gain over that rule" if len(rules) > 1 else "Gain over the baseline"
    tiles = (
        Tile(f"Test {_score(record)}", figure(test.model), interval(test.interval)),
        rule,
        Tile(gain, figure(strongest.gain), interval(strongest.gain_interval)),
    )
    sentence = _COMPARED[deciding.verdict].format(named)
    return Answer(deciding.verdict, sentence, " ".join(grounds), tiles)


def _grounds(record: Record, test: Scores, rule: Comparison, theirs: str) -> str:
    if rule.verdict == "inconclusive" or rule.gain is None:
        return f"{capital(rule.reason or '')}."
    if record.metrics.greater_is_better or test.own_metric or not rule.baseline:
        change = f"{figure(abs(rule.gain))} {rule.verdict}"
    else:
        share = abs(rule.gain / rule.baseline)
        amount = f"{share:.0%}" if 0.01 <= share < 0.99 else f"{figure(100 * share)}%"
        change = f"{amount} {'lower' if rule.gain > 0 else 'higher'}"
    if record.outer_cuts:
        cuts = counted(record.outer_cuts, "outer cut")
        return f"Over {cuts}, the procedure's {record.metric} is {change} than {theirs}."
    unseen = "groups" if test.score_by == "group" else "rows"
    return f"On {unseen} that it never saw, its {record.metric} is {change} than {theirs}."


def _untested(record: Record) -> Answer:
    validation = record.metrics.validation
    rule = Tile("Baseline", figure(validation.baseline), record.baseline)
    if (name := validation.strongest_baseline) and rule_name(name) != record.baseline:
        rule = Tile("Strongest simple rule", figure(validation.baselines[name]), rule_name(name))
    score = Tile(f"Validation {_score(record)}", figure(validation.model), "selected the model")
    grounds = "The validation score selected the model, so it is likely to flatter it."
    if record.run.plan["test"]["rows"]:
        grounds += ' "nextfold test RUN" scores it, once.'
        return Answer(None, "The test set is not scored yet.", grounds, (score, rule))
    sentence = "No test set was reserved, so no test score is claimed."
    return Answer(None, sentence, grounds, (score, rule))


def _score(record: Record) -> str:
    direction = "higher" if record.metrics.greater_is_better else "lower"
    by_group = " by group" * (record.run.settings.score_by == "group")
    return f"{record.metric}{by_group} ({direction} is better)"
