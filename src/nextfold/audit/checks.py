"""The list of checks, and the audit that runs them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nextfold.audit import (
    balance,
    duplicates,
    groups,
    inputs,
    lags,
    leaks,
    promises,
    structure,
    texts,
)
from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Finding, Ruling
from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.settings.parse import did_you_mean
from nextfold.splits.plan import Plan
from nextfold.splits.rules import find_rule
from nextfold.table.table import Table
from nextfold.timeline import read_timing

CheckFunction = Callable[[Evidence], Ruling]

# A stage runs only if no check of an earlier stage failed. The last one holds the cautions.
STAGES: tuple[dict[str, CheckFunction], ...] = (
    {"empty-side": promises.empty_side, "positions": promises.positions},
    {
        "shared-rows": promises.shared_rows,
        "shared-groups": promises.shared_groups,
        "time-order": promises.time_order,
        "whole-periods": promises.whole_periods,
        "gap": promises.gap,
        "label-end": promises.label_end,
    },
    {
        "unnamed-group": structure.unnamed_group,
        "coarser-group": groups.coarser_group,
        "unnamed-time": structure.unnamed_time,
        "target-leak": leaks.target_leak,
        "recent-target": lags.recent_target,
        "duplicate-rows": duplicates.duplicate_rows,
        "duplicate-texts": texts.duplicate_texts,
        "group-copy": groups.group_copy,
        "row-counter": inputs.row_counter,
        "look-ahead": balance.look_ahead,
        "dominant-group": balance.dominant_group,
        "missing-classes": balance.missing_classes,
        "input-shift": inputs.input_shift,
    },
)


def audit(table: Table, plan: Plan, settings: PlanSettings) -> tuple[Finding, ...]:
    """Check a plan against its table. Every check gives one finding, and none reads test targets.

    What is promised follows from the rule's name and the settings, never from the plan's claims.
    """
    accepted = _accepted_ids(settings)
    rule = find_rule(plan.rule, table, settings)
    case = Evidence(table, plan, settings, rule, read_timing(table, settings))
    nested = [replace(case, plan=cut) for cut in plan.outer_cuts]
    findings: list[Finding] = []
    for stage in STAGES:
        stopped = any(finding.status == "failed" for finding in findings)
        skipped: Ruling = "not applicable", "Not checked, because an earlier check failed."
        for id, check in stage.items():
            outer = () if stage is STAGES[-1] else nested
            ruling = skipped if stopped else _first_failure(check, case, outer)
            findings.append(Finding.of(id, ruling, id in accepted))
    return tuple(findings)


def _first_failure(check: CheckFunction, case: Evidence, outer_cuts: Sequence[Evidence]) -> Ruling:
    """Check the plan, and then each outer cut of a nested run with its own folds."""
    ruling = check(case)
    if ruling[0] != "failed":
        for number, (grade, message) in enumerate(map(check, outer_cuts), start=1):
            if grade == "failed":
                return grade, f"In outer cut {number}: {message}"
    return ruling


def _accepted_ids(settings: PlanSettings) -> list[str]:
    ids = [id.strip() for listed in settings.accept for id in listed.split(",")]
    cautions = list(STAGES[-1])
    for id in ids:
        if any(id in stage for stage in STAGES[:-1]):
            raise InputError(
                f'Cannot accept "{id}": a plan that breaks a promise of its rule gives no valid '
                "score. Change the folds, or choose a --split that does not promise it."
            )
        if id not in cautions:
            hint = did_you_mean(id, cautions) or f" The cautions are {', '.join(cautions)}."
            raise InputError(f'--accept: the audit has no caution "{id}".{hint}')
    return ids
