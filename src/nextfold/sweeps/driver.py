"""variants -> train those not yet done -> winners -> their test scores -> one table"""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nextfold.cores import cores as usable_cores
from nextfold.errors import InputError
from nextfold.records import read_manifest
from nextfold.runs.folder import claimed, new_run_folder
from nextfold.settings.parse import parse_settings, refuse
from nextfold.sweeps import cluster, results, work
from nextfold.sweeps.pool import Failure, Pool
from nextfold.sweeps.results import Sweep
from nextfold.sweeps.sources import refuse_too_many, safe_name
from nextfold.sweeps.variants import Axes, Variant, by_name, expand
from nextfold.sweeps.winners import choose


def sweep(
    experiments: Any,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: Iterable[int] | None = None,
    each: str | None = None,
    output: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | Literal[False] | None = None,
    **options: Any,
) -> Sweep:
    """Run many experiments, and score the test set for each one's winner only.

    Returns a `Sweep`. One failure does not stop the rest: see `Sweep.failures`. A second call with
    the same `output` skips the runs that have finished.

    Parameters
    ----------
    experiments
        One or a list of: a TOML file, a dict with the same keys and an optional ``name``, or a
        table (a path or a frame).
    grid
        Values to try for each named option. Every combination is one variant.
    seeds
        Seeds to try.
    each
        A column. Each of its values gets a model, and a winner, of its own.
    output
        The sweep's folder. Default: ``outputs/sweep-NAME``, after the experiments.
    workers
        Runs at a time on this machine. Default: one for each core.
    scheduler
        Address of a Dask scheduler. Its workers need nextfold, but no shared disk.
    progress
        Takes a line of text for each run. By default a terminal shows them; False shows none.
    **options
        Options of `nextfold.run` for every experiment. They override its own.

    Raises
    ------
    InputError
        If the input needs correcting for every run.
    """
    named = by_name(experiments)
    asked = {"grid": grid, "seeds": seeds, "each": each}
    axes = parse_settings({key: value for key, value in asked.items() if value is not None}, Axes)
    cores = usable_cores()
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise InputError(f"--workers cannot be {workers!r}. Give a whole number from 1.")
    folder = Path(output or f"outputs/sweep-{safe_name(' '.join(named))}").expanduser().resolve()
    with ExitStack() as stack:
        client = stack.enter_context(cluster.connect(scheduler)) if scheduler else None
        scratch = _open(folder, stack)
        variants = [
            variant
            for name, experiment in named.items()
            for variant in expand(name, experiment, axes, options, folder / "data")
        ]
        refuse_too_many(len(variants))
        state = _Sweeping(folder / "runs", scratch, workers or cores, _speaker(progress))
        stack.callback(state.pool.close_idle)
        state.failures |= {v: Failure(v.mistake, True) for v in variants if v.mistake}
        state.train(variants, client, cores)
        if all(v in state.failures and state.failures[v].is_input for v in variants):
            mistakes = (f"{v.experiment}: {state.failures[v].message}" for v in variants)
            refuse(list(dict.fromkeys(mistakes)))
        winners, notes = choose(state.runs, variants, state.failures)
        state.test(winners)
        errors = {variant: failure.message for variant, failure in state.failures.items()}
        finished = Sweep(folder, results.table_rows(folder, variants, winners, errors), notes)
        results.save(finished, scratch)
    return finished


@dataclass
class _Sweeping:
    runs: Path
    scratch: Path
    workers: int
    say: Callable[[str], None]
    pool: Pool = field(default_factory=Pool)
    failures: dict[Variant, Failure] = field(default_factory=dict)

    def train(self, variants: Sequence[Variant], client: Any, cores: int) -> None:
        sound = [variant for variant in variants if not variant.mistake]
        waiting = [variant for variant in sound if not (self.runs / variant.name).exists()]
        if skipped := len(sound) - len(waiting):
            self.say(f"Skipping {skipped} of {len(variants)} runs, which have finished")
        if not waiting:
            return
        # Dask counts each of its workers' threads as one core.
        threads = 1 if client else max(1, cores // min(self.workers, len(waiting)))
        jobs = [work.SweepJob.of(variant, self.runs / variant.name, threads) for variant in waiting]
        if client:
            outcomes = cluster.train_on_cluster(client, jobs, self.say)
        else:
            outcomes = self.pool.map(self._train_here, jobs, self.workers)
        with closing(outcomes):
            for count, (job, outcome) in enumerate(outcomes, start=1):
                if isinstance(outcome, Failure):
                    self.failures[job.variant] = outcome
                else:
                    _publish(outcome, self.runs / job.variant.name)
                status = "Failed" if isinstance(outcome, Failure) else "Trained"
                self.say(f"[{count}/{len(jobs)}] {status} {job.variant.title}")

    def test(self, winners: Sequence[Variant]) -> None:
        # Winners with the same test rows take turns, so that each counts the looks before it.
        turns: dict[tuple[str, str], list[Variant]] = defaultdict(list)
        for winner in winners:
            manifest = read_manifest(self.runs / winner.name)
            is_closed = not manifest.is_tested
            if winner.is_tested and is_closed and manifest.plan["test"]["rows"]:
                turns[manifest.test_set].append(winner)
        with closing(self.pool.map(self._test_in_turn, turns.values(), self.workers)) as outcomes:
            for _, failures in outcomes:
                for winner, failure in failures:
                    if failure:
                        self.failures[winner] = failure
                    self.say(f"{'Failed to test' if failure else 'Tested'} {winner.title}")

    def _train_here(self, job: work.SweepJob) -> work.Files | Failure:
        return work.execute(self.pool, self.scratch, job.call, job.source.content())

    def _test_in_turn(self, winners: list[Variant]) -> list[tuple[Variant, Failure | None]]:
        return [(w, self.pool.call(work.score, self.runs / w.name, w.source)) for w in winners]


def _open(folder: Path, stack: ExitStack) -> Path:
    """Claim the sweep's folder until `stack` closes, and return a scratch folder in it."""
    stack.enter_context(claimed(folder))
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_free or (folder / results.MARKER).is_file()):
        raise InputError(
            f'"{folder}" holds something that is not a sweep, and nothing is ever overwritten. '
            "Choose a new --output."
        )
    if not folder.exists():
        stack.callback(_remove_unless_used, folder)
    results.mark(folder)
    scratch = folder / ".scratch"
    scratch.mkdir(exist_ok=True)
    stack.callback(shutil.rmtree, scratch, ignore_errors=True)
    return scratch


def _remove_unless_used(folder: Path) -> None:
    if not ((folder / "runs").exists() or (folder / "sweep.csv").exists()):
        shutil.rmtree(folder, ignore_errors=True)


def _publish(files: work.Files, output: Path) -> None:
    with new_run_folder(output) as staged:
        for name, content in files.items():
            (staged.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staged.path / name).write_bytes(content)


def _speaker(progress: Callable[[str], None] | Literal[False] | None) -> Callable[[str], None]:
    if progress is None and sys.stderr.isatty():
        return lambda line: print(line, file=sys.stderr)
    return progress or (lambda line: None)
