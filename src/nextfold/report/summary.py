"""A run's result in plain words: the one summary that the page and the terminal both show."""

from dataclasses import dataclass

from nextfold.records import Manifest
from nextfold.report import cautions
from nextfold.report.facts import facts
from nextfold.report.record import Record
from nextfold.report.verdict import Tile, answer


@dataclass(frozen=True)
class Summary:
    """``verdict`` is None when there is no test score. ``facts`` maps a label to a sentence.

    ``tone`` is the verdict whose colour the answer takes: never "better" beside a finding that
    is ``undermining`` the score.
    """

    title: str
    task: str
    question: str
    verdict: str | None
    tone: str
    answer: str
    grounds: str
    tiles: tuple[Tile, ...]
    facts: dict[str, str]
    undermining: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def summarise(record: Record) -> Summary:
    """Put a run's result into words."""
    found = answer(record)
    is_doubted = found.verdict == "better" and any(each.undermines for each in record.findings)
    return Summary(
        title=f'Predicting "{record.run.target.name}"',
        task=describe_task(record.run),
        question=record.run.plan["question"],
        verdict=found.verdict,
        tone="inconclusive" if is_doubted else found.verdict or "untested",
        answer=found.sentence,
        grounds=found.grounds,
        tiles=found.tiles,
        facts=facts(record),
        undermining=tuple(cautions.undermining(record)),
        cautions=tuple(cautions.cautions(record)),
        notes=tuple(cautions.notes(record)),
    )


def describe_task(run: Manifest) -> str:
    target, threshold = run.target, run.calibration.threshold
    if target.task == "regression":
        return "regression"
    task = f"{target.task} classification"
    if target.positive is None:
        return f"{task}, {len(target.classes)} classes"
    task += f', positive class "{target.classes[target.positive]}"'
    return task if threshold is None else f"{task} from a probability of {threshold:.3g}"
