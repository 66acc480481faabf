"""What a reader should know before trusting the score, and what they could do about it."""

from collections.abc import Iterator

from nextfold.report import words
from nextfold.report.record import Record
from nextfold.report.verdict import rules_compared
from nextfold.report.words import capital, counted, figure, rule_name
from nextfold.scoring.demand import Demand
from nextfold.scoring.results import Coverage, Scores

_FEW_TEST_GROUPS = 10
_MOST_OUTER_CUTS = 30
_MOST_SUBGROUPS = 3
_SHORTFALL = 0.1
_OVERRUN = 1.1  # of the budget, and a second more: below that, the budget counts as kept


def undermining(record: Record) -> Iterator[str]:
    """Reasons why real use may be worse than the score says. These stand beside the verdict."""
    yield from (each.message for each in record.findings if each.undermines)
    if earlier := record.metrics.earlier_looks:
        yield (
            f"{counted(earlier, 'neighbouring run')} already scored these same test rows. "
            "Choosing among runs by test score makes that score look better than it is."
        )


def cautions(record: Record) -> Iterator[str]:
    if test := record.metrics.test:
        yield from _of_the_test(record, test)
        yield from _of_subgroups(test)
    calibration = record.run.calibration
    demand = Demand.parse(calibration.chosen_by)
    if demand and calibration.reached is not None and not demand.is_met_by(calibration.reached):
        yield (
            f"No threshold meets {demand} on the validation rows. The closest one is used, which "
            f"gives {figure(calibration.reached)}."
        )
    for finding in record.findings:
        if finding.status == "caution" and not (finding.undermines or finding.accepted):
            yield finding.message


def notes(record: Record) -> Iterator[str]:
    run, metrics = record.run, record.metrics
    yield from _few_groups(record)
    yield from (run.reading or {}).get("doubts", ())
    yield from run.schema.notes()
    yield from metrics.notes
    seconds, budget = metrics.seconds.get("total", 0), run.settings.budget
    if seconds > _OVERRUN * budget:
        yield f"The run took {seconds:,.1f} s, which is over its budget of {budget:g} s."


def falls_short(band: Coverage) -> bool:
    """Whether prediction intervals held far fewer rows than they should."""
    return band.coverage < band.level - _SHORTFALL


def _of_the_test(record: Record, test: Scores) -> Iterator[str]:
    sign = -1 if record.metrics.greater_is_better else 1
    judged = {each.name for each in rules_compared(test, test.baseline_name)}
    scores = {name: score for name, score in test.baselines.items() if score is not None}
    if test.model is not None and scores:
        best = min(scores, key=lambda name: sign * scores[name])
        if best not in judged and sign * (test.model - scores[best]) > 0:
            yield (
                f"{capital(rule_name(best))} beats the model on the test rows: "
                f"{figure(scores[best])} against {figure(test.model)}."
            )
    if unseen := test.unseen_classes:
        yield (
            f"Seen only in the test set, so never predicted: {words.listed(list(unseen))}. "
            f"Counted as errors: {counted(sum(unseen.values()), 'row')}."
        )
    if test.ahead and test.interval and "time" not in test.units:
        yield (
            "The test period has too few dates to count blocks of time. The intervals hold for "
            "these dates, and leave out changes that hit all groups at once."
        )
    band = test.prediction_interval
    if band and falls_short(band):
        yield (
            f"The {words.share(band.level)} prediction intervals held only {band.coverage:.0%} of "
            "the test rows: errors were larger there than on validation."
        )


def _of_subgroups(test: Scores) -> Iterator[str]:
    """Only verdicts that hold for the number of subgroups compared, so that none cries wolf."""
    for column, subgroups in test.by_subgroup.items():
        if worse := [each for each in subgroups if each.verdict == "worse"]:
            named = [
                f'"{each.value}" ({figure(each.model)} against {figure(each.baseline)})'
                for each in worse
            ]
            yield (
                f'The model does worse than {rule_name(worse[0].name)} where "{column}" is '
                f"{words.joined(named, _MOST_SUBGROUPS)}."
            )


def _few_groups(record: Record) -> Iterator[str]:
    test, plan = record.metrics.test, record.run.plan
    if test is None or record.outer_cuts:
        return
    if test.held_out:
        count, unit, folds = len(test.held_out), "fold label", "all"
    elif test.groups and plan["test"]["new_groups"]:  # Known groups are all tested already.
        groups = plan["development"]["groups"] + plan["test"]["new_groups"]
        count, unit = test.groups, "group"
        folds = "all" if groups <= _MOST_OUTER_CUTS and not test.ahead else "5"
    else:
        return
    if count < _FEW_TEST_GROUPS:
        yield (
            f"The test set has only {counted(count, unit)}, so the score depends much on that "
            f"choice. To test the others too, use --outer-folds {folds}."
        )
