"""``nf.plan``: a plan with its audit, before any training."""

import base64
import html
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from nextfold.audit import Finding, audit, raise_if_failed
from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.splits import Plan, make_plan
from nextfold.splits.describe import describe
from nextfold.table import Target, open_table
from nextfold.table.names import counted
from nextfold.table.table import Table

_FOLDS_LISTED = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditedPlan(Plan):
    """A plan that passed its audit, with the table and the settings that it was made from.

    Attributes
    ----------
    development, test
        The positions of those rows in the table, sorted and counted from 0.
    folds
        Each fold has the positions of its ``train`` and its ``validation`` rows.
    left_out
        The positions of the other rows, by the reason for leaving them out.
    findings
        The audit's result for each check, with its ``id``, ``status`` and ``message``.
    """

    settings: PlanSettings
    table: Table
    findings: tuple[Finding, ...]

    def outer_cut(self, number: int) -> "AuditedPlan":
        """One of `outer_cuts`, which this plan's audit covers."""
        return replace(self, **vars(self.outer_cuts[number]))

    def diagram(self) -> bytes:
        """Draw the plan and return the PNG."""
        from nextfold.report.diagram import draw_splits  # matplotlib is slow to import

        return draw_splits(self.table, self, self.outer_cuts)

    def save(self, folder: str | Path, *, diagram: bool = True) -> None:
        """Write ``splits.json``, ``splits.png`` and ``audit.json``. Nothing is overwritten."""
        folder = Path(folder)
        files = {
            "splits.json": lambda: orjson.dumps(self.to_json(), option=orjson.OPT_SERIALIZE_NUMPY),
            "splits.png": self.diagram,
            "audit.json": lambda: orjson.dumps(self.findings, option=orjson.OPT_INDENT_2),
        }
        if not diagram:
            del files["splits.png"]
        if present := [name for name in files if (folder / name).exists()]:
            raise InputError(f'"{folder}" already holds {present[0]}. Choose another folder.')
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content())

    def __repr__(self) -> str:
        facts = self.summary()
        lines = [
            f"Rule: {self.rule}, {counted(len(self.folds), 'fold')}. New: {self.question}.",
            f"  development  {_side(facts['development'])}",
            f"  test         {_side(facts['test'])}",
        ]
        for number, fold in enumerate(facts["folds"][:_FOLDS_LISTED], start=1):
            train, validation = _side(fold["train"]), _side(fold["validation"])
            lines.append(f"  fold {number:<7} train {train}; validation {validation}")
        if len(self.folds) > _FOLDS_LISTED:
            lines.append(f"  and {counted(len(self.folds) - _FOLDS_LISTED, 'more fold')}")
        statuses = [finding.status for finding in self.findings]
        audited = (
            f"Audit: {statuses.count('passed')} passed, "
            f"{counted(statuses.count('caution'), 'caution')}, "
            f"{statuses.count('not applicable')} not applicable."
        )
        cautions = [f"  {f.id}: {f.message}" for f in self.findings if f.status == "caution"]
        doubts = (self.table.reading or {}).get("doubts", ())
        return "\n".join([*lines, *facts["notes"], *doubts, audited, *cautions])

    def _repr_html_(self) -> str:
        image = base64.b64encode(self.diagram()).decode()
        return (
            f'<img src="data:image/png;base64,{image}" style="width: 100%; max-width: 900px" '
            'alt="The test set and each fold">'
            f'<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre>'
        )


def _side(side: dict[str, Any]) -> str:
    def part(noun: str) -> str:
        share = side.get(f"share_of_{noun}s")
        return counted(side[f"{noun}s"], noun) + (f" ({share:.0%})" if share else "")

    parts = [part(noun) for noun in ("row", "group") if f"{noun}s" in side]
    return ", ".join(parts + ([f"{side['first']} to {side['last']}"] if "first" in side else []))


def plan(data: Any, *, cv: Any = None, **options: Any) -> AuditedPlan:
    """Reserve a test set, build the folds and audit them, without training.

    Returns an `AuditedPlan`.

    Parameters
    ----------
    data
        A pandas or polars frame, a list of dicts, or the path of a file.
    cv
        Your own folds: a scikit-learn splitter, which cuts the development rows, or
        (train, validation) pairs of positions or masks over the whole table.
    **options
        ``target``, ``group``, ``time``, ``split`` and the other options of ``nextfold plan``.

    Raises
    ------
    InputError
        The options cannot be met on this table.
    CheckError
        The plan breaks a promise of its rule.
    """
    settings, table = open_table(data, options, PlanSettings)
    made = audited(table, settings, cv=cv)
    Target.learn(table.target.iloc[made.development], settings)  # refuses what a run would
    return made


def _unseen(table: Table, settings: PlanSettings) -> np.ndarray | None:
    if settings.test_size != "unseen":
        return None
    from nextfold.reference_run import unseen_rows  # Other plans need none of a run's libraries.

    return unseen_rows(table, settings)


def audited(
    table: Table, settings: PlanSettings, *, cv: Any = None, plan: Plan | None = None
) -> AuditedPlan:
    """Build a plan, or take a given one, and audit it on this table. A failed check raises."""
    given = plan is not None
    if plan is None:
        plan = make_plan(table, settings, cv, _unseen(table, settings))
    elif cv is not None:
        raise InputError("plan and cv both give the folds. Use one of them.")
    elif plan.facts.get("rows", len(table.target)) != len(table.target):
        raise InputError(
            f"The plan is for a table of {counted(plan.facts['rows'], 'row')}, and this one has "
            f"{len(table.target):,}. Make the plan from this table."
        )
    findings = audit(table, plan, settings)
    raise_if_failed(findings)
    if given:
        plan = describe(table, plan, settings)
    parts = {field.name: getattr(plan, field.name) for field in fields(Plan)}
    return AuditedPlan(**parts, settings=settings, table=table, findings=findings)
