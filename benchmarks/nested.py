"""Does the interval of a nested run cover, although its outer cuts share training rows?

The search is a cheap stand-in for nextfold's own, so that it can be repeated thousands of times:
three inner folds of whole groups choose between a constant and ridge regressions on the 1, 3 or 10
inputs that correlate most with the target. The intervals and verdicts are nextfold's own.

Run: python benchmarks/nested.py [--draws 300] [--groups 12 20 40] [--metrics mae logloss auc]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats

from nextfold.scoring import Metric, Truth
from nextfold.scoring.comparison import Contender

ROWS_IN_A_GROUP, NEW_ROWS, PENALTY, SIZES = 8, 2000, 5.0, (0, 1, 3, 10)
Rng = np.random.Generator
Model = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Study:
    """Half of the variance of each input, and of the error, is the group's."""

    title: str
    inputs: int
    effects: tuple[float, ...]

    def draw(self, rng: Rng, groups: np.ndarray, is_binary: bool) -> tuple[np.ndarray, np.ndarray]:
        shared = rng.normal(size=(groups.max() + 1, self.inputs + 1))[groups]
        values = (shared + rng.normal(size=shared.shape)) / np.sqrt(2)
        x, error = values[:, 1:], values[:, 0]
        y = x[:, : len(self.effects)] @ np.array(self.effects) + error
        return x, (y > 0).astype(np.intp) if is_binary else y


STUDIES = (Study("signal", 10, (0.8, 0.5, 0.3)), Study("noise", 10, ()), Study("noise", 300, ()))


def candidates(x: np.ndarray, y: np.ndarray) -> list[Model]:
    centre, mean = x.mean(axis=0), y.mean()
    strongest = np.argsort(-np.abs((y - mean) @ x))[: max(SIZES)]
    kept = x[:, strongest] - centre[strongest]
    gram, moments = kept.T @ kept + PENALTY * np.eye(len(strongest)), (y - mean) @ kept

    def ridge(size: int) -> Model:
        slopes, used = np.linalg.solve(gram[:size, :size], moments[:size]), strongest[:size]
        return lambda new: mean + (new[:, used] - centre[used]) @ slopes

    return [ridge(size) for size in SIZES]


def search(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Model:
    fold, errors = np.unique(groups, return_inverse=True)[1] % 3, np.zeros(len(SIZES))
    for held in (fold == k for k in range(3)):
        new_x, new_y = x[held], y[held]
        errors += [
            np.square(model(new_x) - new_y).sum() for model in candidates(x[~held], y[~held])
        ]
    return candidates(x, y)[errors.argmin()]


def model_and_baseline(x, y, groups, new_x) -> np.ndarray:
    """Both columns of predictions for ``new_x``, learned from the rows given."""
    predicted = search(x, y, groups)(new_x)
    if y.dtype.kind == "f":
        return np.array([predicted, np.full(len(new_x), np.median(y))])
    chances = np.array([predicted, np.full(len(new_x), y.mean())]).clip(0.03, 0.97)
    return np.stack([1 - chances, chances], axis=-1)


def holdout_width(x, y, groups, metric: Metric) -> float:
    """With under 5 test groups nextfold gives no interval, so this is Student's t over groups.

    A constant model has an AUC of 0.5 on any rows, and no width to compare with.
    """
    held = groups < round(0.2 * (groups.max() + 1))
    predicted = model_and_baseline(x[~held], y[~held], groups[~held], x[held])[0]
    without = metric.without(groups[held], y[held], predicted)
    error = without.std() * np.sqrt(len(without) - 1)
    return 2 * stats.t.ppf(0.975, len(without) - 1) * (error or np.nan)


def simulate(study: Study, count: int, cuts: int, names: list[str], draws: int) -> dict[str, list]:
    """For each metric: coverages, the width against a holdout's, and the share of each verdict."""
    is_binary = names != ["mae"]
    rng = np.random.default_rng([count, cuts, study.inputs, len(study.effects), is_binary])
    groups = np.repeat(np.arange(count), ROWS_IN_A_GROUP)
    cut = groups * cuts // count
    new_x, new_y = study.draw(rng, np.arange(NEW_ROWS), is_binary)
    found: dict[str, list] = {name: [] for name in names}
    for _ in range(draws):
        x, y = study.draw(rng, groups, is_binary)
        sides = [(cut != k, cut == k) for k in range(cuts)]
        parts = [model_and_baseline(x[a], y[a], groups[a], x[b]) for a, b in sides]
        predicted, baseline = np.concatenate(parts, axis=1)
        saved = model_and_baseline(x, y, groups, new_x)
        for name in names:
            metric = Metric.named(name, 1 if is_binary else None)
            model = Contender(predicted, Truth(y, units={"group": groups}, cut=cut), metric)
            gain = model.against(baseline[[0] * len(y)] if metric.judges_order else baseline)
            if ends := model.interval():
                true = [Truth(new_y).loss(metric, each) for each in saved]
                found[name].append(
                    (
                        *(*ends, abs(true[0])),
                        *(*gain.gain_interval, true[1] - true[0]),
                        holdout_width(x, y, groups, metric),
                        gain.verdict == "better",
                    )
                )
    return {name: figures(np.array(rows).T) for name, rows in found.items()}


def figures(columns: np.ndarray) -> list[float]:
    low, high, score, gain_low, gain_high, gain, holdout, better = columns
    return [
        np.mean((low <= score.mean()) & (score.mean() <= high)),
        np.mean((low <= score) & (score <= high)),
        np.mean((gain_low <= gain.mean()) & (gain.mean() <= gain_high)),
        np.median(high - low) / np.nanmedian(holdout),
        better.mean(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--groups", type=int, nargs="+", default=[12, 20, 40])
    parser.add_argument("--metrics", nargs="+", default=["mae", "logloss", "auc"])
    given = parser.parse_args()
    error = np.sqrt(0.95 * 0.05 / given.draws)
    print(f"{given.draws} studies in each row. The standard error of a coverage is {error:.1%}.\n")
    print(
        "| metric | inputs | groups | outer cuts | covers the procedure's score "
        "| the saved model's | the gain | width / a 20% holdout's | \"better\" |"
    )
    print("|---" * 9 + "|")
    tasks = [[name for name in given.metrics if (name == "mae") == side] for side in (True, False)]
    for names, study, count in product(filter(None, tasks), STUDIES, given.groups):
        for cuts in (5, count):
            for name, row in simulate(study, count, cuts, names, given.draws).items():
                shares = " | ".join(f"{share:.1%}" for share in row[:3])
                inputs = f"{study.inputs}, {study.title}"
                figures = f"{shares} | {row[3]:.2f} | {row[4]:.1%}"
                print(f"| {name} | {inputs} | {count} | {cuts} | {figures} |")


if __name__ == "__main__":
    main()
