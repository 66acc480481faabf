"""A run's result in plain words: the one summary that the page and the terminal both show."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from nextfold.report import words
from nextfold.report.words import BASELINES, capital, figure, span
from nextfold.scoring.baselines import baseline_name
from nextfold.scoring.distribution import score_distribution
from nextfold.table.names import counted

Json = dict[str, Any]

_LOW_COVERAGE = 0.8
_COMPARED = {
    "better": "The model beats {}.",
    "inconclusive": "The test cannot tell the model from {}.",
    "worse": "The model does worse than {}.",
}


@dataclass(frozen=True)
class Record:
    """The JSON files of a run folder."""

    run: Json
    metrics: Json
    findings: list[Json]

    @classmethod
    def read(cls, folder: Path) -> "Record":
        names = ("run.json", "metrics.json", "audit.json")
        return cls(*(orjson.loads((folder / name).read_bytes()) for name in names))

    @property
    def baseline(self) -> str:
        return BASELINES[baseline_name(self.metrics["task"])]

    @property
    def metric(self) -> str:
        return words.metric_title(self.metrics["metric"])


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Summary:
    """``verdict`` is None when there is no test score. ``facts`` maps a label to a sentence.

    ``tone`` is the verdict whose colour the answer takes: never "better" while a simple rule
    holds its own.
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
    cautions: tuple[str, ...]
    notes: tuple[str, ...]


def summarise(record: Record) -> Summary:
    """Put a run's result into words."""
    run, metrics = record.run, record.metrics
    test = metrics["test"]
    answer, grounds = _verdict(record) if test else _no_verdict(record)
    return Summary(
        title=f'Predicting "{run["target"]["name"]}"',
        task=_task(run),
        question=run["plan"]["question"],
        verdict=test["verdict"] if test else None,
        tone=_tone(test) if test else "untested",
        answer=answer,
        grounds=grounds,
        tiles=_tiles(record),
        facts=dict(_facts(record)),
        cautions=tuple(_cautions(record)),
        notes=(*(run["reading"] or {}).get("doubts", ()), *metrics["notes"]),
    )


def _task(run: Json) -> str:
    target, threshold = run["target"], run["calibration"]["threshold"]
    if target["task"] == "regression":
        return "regression"
    task = f"{target['task']} classification"
    if target["positive"] is None:
        return f"{task}, {len(target['classes'])} classes"
    task += f', positive class "{target["classes"][target["positive"]]}"'
    return task if threshold is None else f"{task} from a probability of {threshold:.3g}"


def _verdict(record: Record) -> tuple[str, str]:
    test = record.metrics["test"]
    answer = _COMPARED[test["verdict"]].format(record.baseline)
    if (simple := _second_baseline(test)) and simple["verdict"] != test["verdict"]:
        name = BASELINES[simple["name"]]
        if simple["verdict"] == "worse":
            answer = f"{answer[:-1]}, but {name} beats the model."
        elif test["verdict"] == "better":
            answer = f"{answer[:-1]}, but is not shown to beat {name}."
    elif simple:
        joint = "or from" if test["verdict"] == "inconclusive" else "and"
        answer = f"{answer[:-1]} {joint} {BASELINES[simple['name']]}."
    if test["verdict"] == "inconclusive":
        return answer, f"{capital(test['reason'])}."
    if record.metrics["greater_is_better"] or test["own_metric"] or not test["baseline"]:
        change = f"{figure(abs(test['gain']))} {test['verdict']} than that of {record.baseline}"
    else:
        side = "lower" if test["gain"] > 0 else "higher"
        share = abs(test["gain"] / test["baseline"])
        amount = f"{share:.0%}" if 0.01 <= share < 0.99 else f"{figure(100 * share)}%"
        change = f"{amount} {side} than that of {record.baseline}"
    return answer, f"On rows that it never saw, its {record.metric} is {change}."


def _tone(test: Json) -> str:
    simple = _second_baseline(test)
    is_matched = test["verdict"] == "better" and simple and simple["verdict"] != "better"
    return "inconclusive" if is_matched else test["verdict"]


def _no_verdict(record: Record) -> tuple[str, str]:
    selected = "The validation score selected the model, so it is likely to flatter it."
    if record.run["plan"]["test"]["rows"]:
        return "The test set is not scored yet.", f'{selected} "nextfold test RUN" scores it, once.'
    return "No test set was reserved, so no test score is claimed.", selected


def _second_baseline(test: Json) -> Json | None:
    simple = test.get("simple")
    return simple if simple and simple["name"] != test["baseline_name"] else None


def _tiles(record: Record) -> tuple[Tile, ...]:
    test, validation = record.metrics["test"], record.metrics["validation"]
    direction = "higher" if record.metrics["greater_is_better"] else "lower"
    score = f"{record.metric} ({direction} is better)"
    if not test:
        return (
            Tile(f"Validation {score}", figure(validation["model"]), "selected the model"),
            Tile("Baseline", figure(validation["baseline"]), record.baseline),
        )
    return (
        Tile(f"Test {score}", figure(test["model"]), _interval(test["interval"])),
        Tile("Baseline", figure(test["baseline"]), f"{record.baseline} of training rows"),
        Tile("Gain over the baseline", figure(test["gain"]), _interval(test["gain_interval"])),
    )


def _interval(ends: list[float] | None) -> str:
    return f"95% interval {span(ends)}" if ends else "no interval"


def _comparison(found: Json) -> str:
    doubt = _interval(found["gain_interval"]) if found["gain_interval"] else found["reason"]
    return f"gain {figure(found['gain'])} ({doubt}): {found['verdict']}"


def _facts(record: Record) -> Iterator[tuple[str, str]]:
    run, metrics = record.run, record.metrics
    test, validation = metrics["test"], metrics["validation"]
    if test:
        yield "Tested on", _tested_on(run["plan"]["test"], test)
        if simple := _second_baseline(test):
            name = capital(BASELINES[simple["name"]])
            text = f"{name} scores {figure(simple['baseline'])}; {_comparison(simple)}."
            yield "Strongest simple rule", text
        for name, part in test.get("parts", {}).items():
            scores = f"{figure(part['model'])} against the baseline's {figure(part['baseline'])}"
            rows = counted(part["rows"], "row")
            yield words.PARTS[name], f"{scores} on {rows}; {_comparison(part)}."
        if band := test.get("prediction_interval"):
            covered = f"{band['level']:.0%} intervals held {band['coverage']:.0%} of the test rows"
            yield "Prediction intervals", f"{covered}; mean width {figure(band['mean_width'])}."
    if ahead := (test or validation)["ahead"]:
        text = f"{words.distance(ahead)} after the last training row."
        if horizon := run["settings"]["horizon"]:
            horizon = horizon if isinstance(horizon, str) else f"{horizon:g}"
            text += f" Simple rules roll forward, on targets known {horizon} before each row."
        yield "How far ahead", text
        inputs = [each["name"] for each in run["schema"]["columns"] if each["role"] == "input"]
        yield "Assumed known in advance", f"{words.listed(inputs) or 'Only the calendar'}."
    folds = counted(len(validation["folds"]), "fold" if validation["pooled"] else "cut")
    scores = (
        f"{figure(validation['model'])} against the baseline's {figure(validation['baseline'])}"
    )
    yield "Validation", f"{scores} over {folds}. This score selected the model."
    if run["plan"]["rule"] == "monte-carlo" and validation["model"] is not None:
        cuts = score_distribution(validation["folds"])
        sd, error = figure(cuts["sd"]), figure(cuts["standard_error"], 2)
        yield (
            "Spread over the cuts",
            (
                f"95% of them score {span(cuts['percentiles'])}; standard deviation "
                f"{sd}. The mean's standard error, {error}, "
                "is for other cuts of this table, not for new data."
            ),
        )
    if (claim := metrics["random_split"]) and None not in claim.values():
        scores = f"{figure(claim['random'])}, where these folds give {figure(claim['planned'])}"
        yield "A random split", f"Would have claimed {scores} (one quick model)."


def _tested_on(side: Json, test: Json) -> str:
    text = counted(test["rows"], "row")
    if "groups" in side:
        text += f" of {counted(side['groups'], 'group')}"
    if "first" in side:
        text += f", from {words.moment(side['first'])} to {words.moment(side['last'])}"
    if test["interval"] is None or "row" in test["units"]:
        return f"{text}."
    return f"{text}. The intervals count {words.units(test['units'])}, not rows."


def _cautions(record: Record) -> Iterator[str]:
    metrics, test = record.metrics, record.metrics["test"]
    if looks := metrics["earlier_looks"]:
        yield (
            f"{counted(looks, 'neighbouring run')} already scored these same test rows. "
            "Choosing among runs by test score makes that score look better than it is."
        )
    if test:
        yield from _test_cautions(record, test)
    yield from (each["message"] for each in record.findings if each["status"] == "caution")


def _test_cautions(record: Record, test: Json) -> Iterator[str]:
    sign = -1 if record.metrics["greater_is_better"] else 1
    scores = {name: score for name, score in test["baselines"].items() if score is not None}
    if test["model"] is not None and scores:
        best = min(scores, key=lambda name: sign * scores[name])
        if best != test["baseline_name"] and sign * (test["model"] - scores[best]) > 0:
            yield (
                f"{capital(BASELINES[best])} beats the model on the test rows: "
                f"{figure(scores[best])} against {figure(test['model'])}."
            )
    if unseen := test.get("unseen_classes"):
        yield (
            f"Seen only in the test set, so never predicted: {words.listed(list(unseen))}. "
            f"Counted as errors: {counted(sum(unseen.values()), 'row')}."
        )
    if test["ahead"] and test["interval"] and "time" not in test["units"]:
        yield (
            "The test period has too few dates to count blocks of time. The intervals hold for "
            "these dates, and leave out changes that hit all groups at once."
        )
    band = test.get("prediction_interval")
    if band and band["coverage"] < _LOW_COVERAGE:
        yield (
            f"The {band['level']:.0%} prediction intervals held only {band['coverage']:.0%} of the "
            "test rows: errors were larger there than on validation."
        )
