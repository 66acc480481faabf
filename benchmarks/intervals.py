"""Do the intervals cover as often as they say? Simulations whose true scores are known.

Run: python benchmarks/intervals.py
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import nextfold as nf
from nextfold.runs.reload import keep_server
from nextfold.scoring import resolve_metric
from nextfold.scoring.calibration import fit_interval
from nextfold.scoring.intervals import Judge, time_blocks, usable_units
from nextfold.scoring.problem import Scored
from nextfold.table import Target

DRAWS, BOOTSTRAP_DRAWS, RESAMPLES = 4000, 500, 400
RUNS, QUICK = 60, {"algorithms": ["Baseline", "Linear", "LightGBM"], "folds": 3, "progress": False}
MAE = resolve_metric("mae", Target("y", "regression"))

# A world draws standard normal values for its rows, with the dependence that it stands for.
Rng = np.random.Generator
World = Callable[[Rng], tuple[Callable[[], np.ndarray], dict[str, np.ndarray]]]


def independent(rows: int) -> World:
    return lambda rng: (lambda: rng.normal(size=rows), {})


def grouped(groups: int, share: float, *, lognormal: bool = False) -> World:
    """``share`` of the variance is the group's effect."""

    def world(rng: Rng):
        sizes = np.ceil(12 * rng.lognormal(size=groups)).astype(int) if lognormal else 20
        codes = np.repeat(np.arange(groups), sizes)

        def draw() -> np.ndarray:
            effect, noise = rng.normal(size=groups)[codes], rng.normal(size=len(codes))
            return np.sqrt(share) * effect + np.sqrt(1 - share) * noise

        return draw, {"group": codes}

    return world


def ar1(steps: int) -> np.ndarray:
    """The matrix that turns independent values into a stationary AR(1) series at 0.7."""
    return np.linalg.cholesky(0.7 ** np.abs(np.subtract.outer(range(steps), range(steps))))


def series(steps: int) -> World:
    memory, units = ar1(steps), {"time": time_blocks(np.arange(steps))}
    return lambda rng: (lambda: memory @ rng.normal(size=steps), units)


def panel(groups: int, steps: int) -> World:
    """Half of the variance is the group's, a quarter AR(1) shocks to all groups, a quarter own."""
    memory, (group, step) = ar1(steps), np.divmod(np.arange(groups * steps), steps)
    units = usable_units({"group": group, "time": time_blocks(step)}, new_groups=True)

    def world(rng: Rng):
        def draw() -> np.ndarray:
            shocks = memory @ rng.normal(size=(steps, groups + 1))
            return (
                rng.normal(size=groups)[group] / 2**0.5
                + (shocks[:, :1] + shocks[:, 1:]).T.ravel() / 2
            )

        return draw, units

    return world


WORLDS: list[tuple[str, World, float, float]] = [
    ("100 independent rows", independent(100), 0.92, 0.97),
    ("1,000 independent rows", independent(1000), 0.92, 0.97),
    *((f"{n} even groups", grouped(n, 0.5), 0.92, 0.97) for n in (10, 20, 50)),
    ("10 even groups, group effect 80%", grouped(10, 0.8), 0.92, 0.97),
    *((f"{n} lognormal groups", grouped(n, 0.5, lognormal=True), 0.9, 1) for n in (10, 20, 50)),
    *((f"AR(1) at 0.7, {n} steps", series(n), 0.9, 1) for n in (30, 60, 365)),
    *((f"Panel, {n} groups x {t} steps", panel(n, t), 0.9, 1) for n, t in ((10, 30), (40, 24))),
]


def row_bootstrap(rng: Rng, losses: np.ndarray) -> np.ndarray:
    resampled = losses[rng.integers(len(losses), size=(RESAMPLES, len(losses)))]
    return np.percentile(resampled.mean(axis=1), [2.5, 97.5])


def covered(intervals: list, truth: float) -> float:
    low, high = np.transpose(intervals)
    return float(np.mean((low <= truth) & (truth <= high)))


def status(values: list[float], low: float, high: float) -> str:
    target = f"at least {low:.0%}" if high == 1 else f"{100 * low:.0f}-{high:.0%}"
    target = target if low else f"at most {high:.0%}"
    return f"{target} | {'met' if low <= min(values) and max(values) <= high else 'MISSED'}"


def score_intervals() -> None:
    """The target is signal plus error. The model knows the signal; the baseline predicts 0."""
    print(f"95% intervals of the MAE and of the gain, {DRAWS:,} test sets each\n")
    print("| test set | score | gain | row bootstrap: score | gain | width / its | target | |")
    print("|---|---|---|---|---|---|---|---|")
    true_score = np.sqrt(2 / np.pi)
    true_gain = true_score * (np.sqrt(2) - 1)
    for name, world, low, high in WORLDS:
        rng = np.random.default_rng(0)
        scores, gains, row_scores, row_gains = [], [], [], []
        for number in range(DRAWS):
            draw, units = world(rng)
            signal, error = draw(), draw()
            scored = Scored(signal + error, signal, np.zeros(len(signal)), units=units)
            judge = Judge(scored, MAE)
            scores.append(judge.interval())
            gains.append(judge.against(scored.baseline)["gain_interval"])
            if number < BOOTSTRAP_DRAWS:
                row_scores.append(row_bootstrap(rng, np.abs(error)))
                row_gains.append(row_bootstrap(rng, np.abs(scored.actual) - np.abs(error)))
        ours = [covered(scores, true_score), covered(gains, true_gain)]
        theirs = [covered(row_scores, true_score), covered(row_gains, true_gain)]
        width = np.median(np.diff(scores)) / np.median(np.diff(row_scores))
        shares = " | ".join(f"{share:.1%}" for share in ours + theirs)
        print(f"| {name} | {shares} | {width:.2f}x | {status(ours, low, high)} |")


def verdicts_on_noise() -> None:
    """The hardest case: model and baseline are both noise, and equally wrong."""
    print(f'\nVerdict "better" on pure noise, {DRAWS:,} test sets each\n')
    print("| test set | nextfold | row bootstrap | target | |\n|---|---|---|---|---|")
    for name, world, _, _ in WORLDS:
        rng = np.random.default_rng(1)
        ours, theirs = [], []
        for number in range(DRAWS):
            draw, units = world(rng)
            actual = draw()
            offset = np.full(len(actual), 0.2)
            judge = Judge(Scored(actual, offset, -offset, units=units), MAE)
            ours.append(judge.against(-offset)["verdict"] == "better")
            if number < BOOTSTRAP_DRAWS:
                gains = np.abs(actual + offset) - np.abs(actual - offset)
                theirs.append(row_bootstrap(rng, gains)[0] > 0)
        share = float(np.mean(ours))
        print(f"| {name} | {share:.1%} | {np.mean(theirs):.1%} | {status([share], 0, 0.05)} |")


def whole_runs_on_noise() -> None:
    """Each group has a random target, and inputs that give the group away."""
    keep_server()
    verdicts = []
    with TemporaryDirectory() as folder:
        for seed in range(RUNS):
            rng, codes = np.random.default_rng(seed), np.repeat(np.arange(60), 8)
            a, b, y = rng.normal(size=(3, 60))[:, codes] + rng.normal(0, 0.3, (3, len(codes)))
            data = pd.DataFrame({"machine": codes, "a": a, "b": b, "y": y > 0 if seed % 2 else y})
            output = Path(folder, str(seed))
            run = nf.run(data, target="y", group="machine", output=output, **QUICK)
            verdicts.append(run.metrics["test"]["verdict"] == "better")
    share = float(np.mean(verdicts))
    print(f"| {RUNS} whole runs, 12 test groups | {share:.1%} | | {status([share], 0, 0.05)} |")


def prediction_intervals() -> None:
    """With uneven groups, the small ones are also the noisy ones, which misleads a row count."""
    print(f"\n90% prediction intervals on new groups, {DRAWS // 4:,} calibrations each\n")
    print("| validation set | nextfold | rows weighted equally | target | |\n|---|---|---|---|---|")
    for groups, lognormal in [(n, uneven) for uneven in (False, True) for n in (10, 20, 50)]:
        rng, world = np.random.default_rng(2), grouped(groups, 0.5, lognormal=lognormal)
        shares = []
        for _ in range(DRAWS // 4):
            (errors, codes), (new_errors, new_codes) = (_errors(world, rng) for _ in range(2))
            _, upper = fit_interval(errors, np.zeros(len(errors)), codes).interval(np.zeros(1))
            weights = 1 / np.bincount(new_codes)[new_codes]
            halves = upper[0], np.quantile(np.abs(errors), 0.9)
            shares.append([np.average(np.abs(new_errors) <= h, weights=weights) for h in halves])
        ours, theirs = np.mean(shares, axis=0)
        name = f"{groups} {'lognormal' if lognormal else 'even'} groups"
        print(f"| {name} | {ours:.1%} | {theirs:.1%} | {status([ours], 0.87, 0.93)} |")


def _errors(world: World, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    draw, units = world(rng)
    codes = units["group"]
    return draw() * np.bincount(codes)[codes] ** -0.25, codes


if __name__ == "__main__":
    score_intervals()
    verdicts_on_noise()
    whole_runs_on_noise()
    prediction_intervals()
