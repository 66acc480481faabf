"""Do the 95% intervals cover, and is noise called "better"? Simulations with known true scores.

A cell is one metric, target, model and layout of `worlds.py`. Each is drawn many times.

Run: python benchmarks/intervals.py [--set held-out] [--draws 400] [--metrics mae auc] [--release]
"""

import argparse
import subprocess
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special, stats
from worlds import SETS, Worlds

from nextfold.scoring import Comparison, Metric, Truth, baseline_prediction, best_constant
from nextfold.scoring.baselines import baseline_guess, has_own_constant
from nextfold.scoring.comparison import Contender
from nextfold.scoring.metrics import metric_names
from nextfold.scoring.results import number

FIRST_RELEASE = "178c226"
LEAST_COVERAGE, MOST_BETTER, MOST_WIDENING = 0.92, 0.05, 1.15
KEYS = ["metric", "target", "model", "layout"]
Method = Callable[[np.ndarray, Truth, Metric], Contender]


@cache
def population() -> np.ndarray:
    """Signals and errors of independent rows, spread evenly so that the true scores are precise."""
    return special.ndtri(stats.qmc.Sobol(2, seed=0).random_base2(17)).T


@dataclass(frozen=True)
class Task:
    """A metric, a target and a model, with the constants that the model should beat."""

    worlds: Worlds
    names: tuple[str, str, str]

    @cached_property
    def outcome(self):
        return self.worlds.outcomes[self.names[1]]

    @cached_property
    def model(self):
        return self.worlds.models[self.names[2]]

    @cached_property
    def headline(self) -> np.ndarray:
        return baseline_prediction(self.outcome.of(population()[1]), None, self.outcome.target)

    @cached_property
    def metric(self) -> Metric:
        metric = Metric.named(self.names[0], self.outcome.target.positive, quantile=0.9)
        if metric.positive is None:
            return metric
        # At 0.5, a rare class would never be predicted.
        return replace(metric, threshold=min(0.5, 1.5 * self.headline[1]))

    @cached_property
    def best(self) -> np.ndarray:
        truth = self.truth(self.outcome.of(population()[1]), {})
        if has_own_constant(truth, self.metric):
            return best_constant(truth, self.metric, self.outcome.target)
        return self.headline

    def truth(self, actual: np.ndarray, units: dict[str, np.ndarray]) -> Truth:
        """Under mase, the rows belong in turn to three series of different scales."""
        scale = 2.0 ** (np.arange(len(actual)) % 3) if self.metric.is_scaled else None
        return Truth(actual, scale=scale, units=units)

    def draw(self, normal: np.ndarray, units: dict) -> tuple[Truth, np.ndarray, np.ndarray]:
        """The truth, the model's predictions and the headline baseline's."""
        (signal, error), model, outcome = normal, self.model, self.outcome
        actual = outcome.of(model.real * signal + np.sqrt(1 - model.real**2) * error)
        predicted = outcome.expected(model.view(signal), model.believed)
        if not model.real and predicted.ndim == 1:
            # The hardest noise to tell from skill lies around the metric's best constant.
            predicted = predicted * self.best / outcome.expected(0, model.believed)
        headline = np.repeat([self.headline], len(actual), axis=0)
        if self.metric.reads == "decisions":
            guess = baseline_guess(self.headline, len(actual), self.metric)
            headline = np.eye(len(self.headline))[guess]
        return self.truth(actual, units), predicted, headline

    @cached_property
    def true_figures(self) -> tuple[float, float]:
        truth, predicted, headline = self.draw(population(), {})
        gain = truth.loss(self.metric, headline) - truth.loss(self.metric, predicted)
        return truth.score(self.metric, predicted), gain


def tasks(worlds: Worlds, metrics: list[str] | None) -> Iterator[Task]:
    for (target, outcome), model in product(worlds.outcomes.items(), worlds.models):
        is_control = target in ("normal", "even classes")
        if is_control and not model.startswith("smooth"):
            continue
        for metric in metric_names(outcome.target):
            if (metric, target) != ("mape", "count") and metric in (metrics or [metric]):
                yield Task(worlds, (metric, target, model))


def simulate(task: Task, layout: str, draws: int, method: Method) -> dict:
    """The figures of one cell. A test set that gets no interval makes no claim to count."""
    names = (*task.names, layout)
    rng = np.random.default_rng([task.worlds.seed, zlib.crc32(" ".join(names).encode())])
    intervals: dict[str, list] = {"score": [], "gain": []}
    better = 0
    for _ in range(draws):
        truth, predicted, headline = task.draw(*task.worlds.layouts[layout](rng))
        model = method(predicted, truth, task.metric)
        found = model.against(headline)
        if found.verdict == "better" and not task.model.real:
            if method is Contender and task.best is not task.headline:
                found = replace(found, verdict=_against_constant(model, task.best, truth).verdict)
            better += found.verdict == "better"
        intervals["score"].append(model.interval() or (np.nan, np.nan))
        intervals["gain"].append(found.gain_interval or (np.nan, np.nan))
    cell = dict(zip(KEYS, names, strict=True))
    for (figure, ends), true in zip(intervals.items(), task.true_figures, strict=True):
        ends = np.array(ends)
        low, high = ends[~np.isnan(ends[:, 0])].T
        slack = 1e-9 * abs(true)
        cell[figure] = np.mean((low - slack <= true) & (true <= high + slack))
        cell[f"{figure} width"] = np.median(high - low)
    return cell | {
        "given": len(low) / draws,
        "better": np.nan if task.model.real else better / draws,
    }


def _against_constant(model: Contender, constant: np.ndarray, truth: Truth) -> Comparison:
    return model.against(np.repeat([constant], len(truth.actual), axis=0))


def first_release() -> Method:
    """The intervals as they were first released, read from the repository's history."""
    path = f"{FIRST_RELEASE}:src/nextfold/scoring/intervals.py"
    source = subprocess.check_output(["git", "show", path], cwd=Path(__file__).parent, text=True)
    names = {"number": number, "Problem": None, "Scored": None}
    exec(source.replace("from nextfold.scoring.problem import", "#"), names)

    def method(predicted: np.ndarray, truth: Truth, metric: Metric):
        actual, predicted, _ = truth.arguments(metric, predicted)
        rows = SimpleNamespace(actual=actual, predicted=predicted, weights=None, units=truth.units)
        judge = names["Judge"](rows, metric)
        return SimpleNamespace(
            interval=judge.interval,
            against=lambda other: Comparison(**judge.against(truth.arguments(metric, other)[1])),
        )

    return method


def all_cells(worlds: Worlds, metrics: list[str] | None, draws: int, method: Method):
    cells = product(tasks(worlds, metrics), worlds.layouts)
    return pd.DataFrame([simulate(*cell, draws, method) for cell in cells]).set_index(KEYS)


def summary_row(title: str, values: pd.Series, limit: float, is_floor: bool, form: str) -> str:
    values = values.dropna().sort_values(ascending=is_floor)
    missed = (values < limit if is_floor else values > limit).sum()
    low, middle, high = (format(value, form) for value in values.quantile([0, 0.5, 1]))
    worst = "; ".join(f"{value:{form}} ({', '.join(cell)})" for cell, value in values[:3].items())
    target = f"{'at least' if is_floor else 'at most'} {limit:{form}}"
    return (
        f"| {title} | {low} to {high} | {middle} | {target} | {missed} of {len(values)} | {worst} |"
    )


def summary(cells: pd.DataFrame, earlier: pd.DataFrame | None) -> Iterator[str]:
    yield "| figure | range | median | target | cells that miss | worst cells |"
    yield "|---|---|---|---|---|---|"
    for suffix, each in (("", cells), (", first release", earlier)):
        if each is not None:
            yield summary_row(
                f'"Better" on noise{suffix}', each["better"], MOST_BETTER, False, ".1%"
            )
            for figure in ("score", "gain"):
                title = f"Coverage of the {figure}{suffix}"
                yield summary_row(title, each[figure], LEAST_COVERAGE, True, ".1%")
    for figure in ("score", "gain") if earlier is not None else ():
        was_right = (earlier[figure] >= LEAST_COVERAGE) & (earlier[f"{figure} width"] > 1e-9)
        ratios = (cells / earlier)[f"{figure} width"][was_right]
        title = f"Width for the {figure} over the first release's, where that covered"
        yield summary_row(title, ratios, MOST_WIDENING, False, ".2f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="tuning")
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--metrics", nargs="+")
    parser.add_argument(
        "--release", action="store_true", help="also run the first release's method"
    )
    parser.add_argument("--cells", type=Path, help="write every cell to this CSV file")
    given = parser.parse_args()
    run = SETS[given.set], given.metrics, given.draws
    cells = all_cells(*run, Contender)
    earlier = all_cells(*run, first_release()) if given.release else None
    error = np.sqrt(0.95 * 0.05 / given.draws)
    print(f"{len(cells):,} cells of {given.draws} draws. A cell's standard error is {error:.1%}.\n")
    print("\n".join(summary(cells, earlier)))
    if given.cells:
        cells.join([] if earlier is None else [earlier.add_prefix("release ")]).to_csv(given.cells)


if __name__ == "__main__":
    main()
