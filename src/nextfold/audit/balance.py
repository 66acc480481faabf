"""Cautions about how a plan shares out groups, classes and the calendar."""

from collections.abc import Iterator

import numpy as np

from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Ruling, judged

_DOMINANT_SHARE = 0.3
_DOMINANT_RATIO = 3  # to the mean size of the other groups
_FOLDS_NAMED = 5


def dominant_group(case: Evidence) -> Ruling:
    groups, plan = case.table.groups, case.plan
    if groups is None:
        return "not applicable", "No group is named."
    development, test = (
        np.bincount(groups.codes[rows], minlength=len(groups.labels))
        for rows in (plan.development, plan.test)
    )
    for scope, sizes in (("all", development + test), ("the test", test)):
        top, others = sizes.max(), np.count_nonzero(sizes) - 1
        large = top >= _DOMINANT_SHARE * sizes.sum()
        if others > 0 and large and top >= _DOMINANT_RATIO * (sizes.sum() - top) / others:
            return "caution", (
                f'"{groups.labels[sizes.argmax()]}" of "{groups.name}" holds '
                f"{top / sizes.sum():.0%} of {scope} rows, so it weighs most in any score that "
                "includes it. Read the scores by group, or even them out with --weight."
            )
    return "passed", f'No group of "{groups.name}" outweighs the others.'


def missing_classes(case: Evidence) -> Ruling:
    if case.classes is None:
        return "not applicable", "The target has no classes."
    codes, labels = case.classes

    def faults() -> Iterator[str]:
        for side, word in (("train", "training"), ("validation", "validation")):
            sides = [getattr(fold, side) for fold in case.plan.folds]
            absent = np.array([np.bincount(codes[r], minlength=len(labels)) == 0 for r in sides])
            if side == "validation":  # a single row cannot hold every class
                absent[[len(rows) == 1 for rows in sides]] = False
            for code in np.flatnonzero(absent.any(axis=0)):
                folds = _name_folds(np.flatnonzero(absent[:, code]) + 1)
                yield f'class "{labels[code]}" is missing from the {word} rows of {folds}'

    effect = "A fold cannot predict a class it never trained on, nor score one it lacks."
    return judged("caution", faults(), effect, "Every fold trains on every development class.")


def _name_folds(numbers: np.ndarray) -> str:
    named = ", ".join(f"fold {number}" for number in numbers[:_FOLDS_NAMED])
    more = len(numbers) - _FOLDS_NAMED
    return f"{named} and {more:,} more" if more > 0 else named


def look_ahead(case: Evidence) -> Ruling:
    timing, rule = case.timing, case.rule
    if timing is None or (rule.order is None and case.plan.rule != "column"):
        return "not applicable", "The rule does not cut by time."
    if rule.order == "all":
        return "passed", "One calendar cut holds for all rows."
    early = scored = 0
    for _, cut in case.cuts():
        early += int((timing.values[cut.validation] < timing.values[cut.train].max()).sum())
        scored += len(cut.validation)
    if not early:
        return "passed", "The rule can let a model see later calendar time, but here none does."
    return "caution", (
        f"The model sees later calendar time: {early / scored:.0%} of {scored:,} scored rows "
        f'are earlier in "{timing.times.name}" than some of their training rows. The score is not '
        "that of a forecast; for one, use --split time."
    )
