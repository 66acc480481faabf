"""An earlier run as the reference of a new one."""

import numpy as np

from nextfold.errors import InputError
from nextfold.monitoring import trained_on
from nextfold.runs.run import Run
from nextfold.settings import TableSettings
from nextfold.splits import Plan
from nextfold.table import Table, Target
from nextfold.table.names import counted, quoted


def reference_run(table: Table, settings: TableSettings, *, trust: bool = False) -> Run | None:
    """The run that ``reference`` names, unless it names a column or nothing."""
    if settings.reference is None or table.reference is not None:
        return None
    return Run(settings.reference, trust=trust)


def unseen_rows(table: Table, settings: TableSettings) -> np.ndarray:
    """Marks the rows that the reference run never trained on."""
    if not (run := reference_run(table, settings)):
        raise InputError(
            "--test-size unseen means the rows that an earlier run never trained on. "
            "Give that run's folder with --reference."
        )
    return ~trained_on(run, table)


def check_reference(run: Run, table: Table, plan: Plan, target: Target) -> None:
    """Refuse a run that predicts something else, or that has learned from the test rows."""
    theirs = run.target
    if (theirs.name, bool(theirs.classes)) != (target.name, bool(target.classes)):
        raise InputError(
            f'The reference "{run.path}" predicts "{theirs.name}" ({theirs.task}), and this run '
            f'"{target.name}" ({target.task}). Give a run of the same target.'
        )
    if target.classes and (target.encode(np.array(theirs.classes, object)) < 0).any():
        raise InputError(
            f'The reference "{run.path}" predicts the classes {quoted(theirs.classes)}, and this '
            f"run {quoted(target.classes)}. Give a run of the same target."
        )
    if seen := int(trained_on(run, table)[plan.tested].sum()):
        way = "Leave out --outer-folds, and use" if plan.outer_cuts else "Use"
        raise InputError(
            f'The reference "{run.path}" trained on {counted(seen, "row")} of the '
            f"{len(plan.tested):,} test rows, so its score there would flatter it. {way} "
            "--test-size unseen, which reserves rows that it never trained on."
        )
