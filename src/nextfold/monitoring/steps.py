"""new rows -> leave out the run's own -> score -> compare with the run's score -> drift"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nextfold.errors import InputError
from nextfold.monitoring import drift
from nextfold.monitoring.change import Measured, compare_scores, measure, reported
from nextfold.monitoring.known_rows import Recognised, RowKeys
from nextfold.monitoring.new_scores import NewScores, SavedRun, predict_all
from nextfold.monitoring.reading import NewData, read_new_data
from nextfold.monitoring.result import Monitoring
from nextfold.monitoring.retrain import retrain_command
from nextfold.monitoring.summary import drift_units, read_summary
from nextfold.records.monitoring import Change, Drift, LeftOut, MonitoringMetrics
from nextfold.runs.folder import is_inside, new_run_folder, relative_path
from nextfold.runs.notices import Notices
from nextfold.sampling import sample
from nextfold.scoring.cuts import with_structure
from nextfold.scoring.sections import score_rows
from nextfold.table.names import counted
from nextfold.timeline.durations import as_number

if TYPE_CHECKING:
    from nextfold.runs.run import Run


def score(
    run: "Run", data: Any, output: str | Path | None, reading: Mapping[str, Any]
) -> Monitoring:
    """See `Run.score`."""
    if output is None:
        return _score(run, data, reading)
    if is_inside(Path(output).expanduser(), run.path):
        raise InputError(
            f'"{output}" lies in the run, which stays as it is. Choose another --output.'
        )
    with new_run_folder(Path(output)) as staged:
        return _score(run, data, reading).saved(staged)


def _score(opened: "Run", data: Any, reading: Mapping[str, Any]) -> Monitoring:
    manifest, summary = opened.manifest, read_summary(opened, data)
    new = read_new_data(data, manifest, summary.roles, reading)
    keys = RowKeys.read(new.frame, summary.roles)
    run = SavedRun.read(opened, summary, keys.times.min())
    metrics = run.metrics
    own = summary.rows.recognise(new.frame, keys, manifest.schema)
    labelled = np.zeros(len(new.frame), bool) if new.table is None else new.table.target.notna()
    labelled = np.asarray(labelled)
    closed = own.tested & (not manifest.is_tested)
    unseen = ~(own.trained | own.gap | closed)
    if not unseen.any():
        raise InputError(
            f"All {counted(len(new.frame), 'row')} are the run's own, or lie in the period that "
            "it trained on. Give rows that came later."
        )
    rows = np.flatnonzero(unseen & labelled)
    test = predictions = change = None
    cautions, notes = [], []
    if len(rows):
        found = predict_all(run, new, keys, np.flatnonzero(own.trained & labelled), rows)
        level, strongest = manifest.calibration.level, metrics.validation.strongest_baseline
        test, predictions = score_rows(found.problem, found.scored, rows, level, strongest)
        predictions["row"] = new.positions[rows]
        tested, stale = own.tested[rows], _is_stale(run, found, keys)
        change = _change(opened.path, run, found, ~tested & ~stale)
        cautions = list(_cautions(run, new, found, stale))
        notes = list(_notes(change, int(tested.sum())))
    record = MonitoringMetrics(
        task=metrics.task,
        metric=metrics.metric,
        greater_is_better=metrics.greater_is_better,
        worse=change is not None and change.verdict == "worse",
        change=change,
        test=test,
        rows=len(new.frame),
        left_out=LeftOut(
            trained_on=int(own.trained.sum()),
            gap=int(own.gap.sum()),
            closed_test=int(closed.sum()),
            no_target=int((unseen & ~labelled).sum()),
        ),
        drift=_drift(run, new, keys, own, unseen),
        cautions=tuple(cautions),
        notes=tuple(notes),
        retrain=manifest.retrain
        and retrain_command(relative_path(opened.path, Path.cwd()), manifest.settings),
    )
    return Monitoring(record, manifest, predictions)


def _is_stale(run: SavedRun, found: NewScores, keys: RowKeys) -> np.ndarray:
    """The rows of a first window whose recent past neither the model nor the data holds.

    They are predicted from further away than any test row was, which is no fault of the model's.
    """
    history, origins = run.predictor.history, found.scored.origins
    if not (history and history.horizon and history.is_input and origins):
        return np.zeros(len(found.scored), bool)
    origin, slack = as_number(origins.origin), history.rounding
    stale: np.ndarray = (run.known_until + slack < origin) & (origin + slack < keys.times.min())
    return stale


def _change(folder: Path, run: SavedRun, found: NewScores, is_new: np.ndarray) -> Change:
    """The run's own test rows would pull the two scores together, so they take no part."""
    problem, now = found.problem, Measured(0, None, None, {})
    if is_new.any():
        scored = with_structure(problem, found.scored.take(is_new), problem.plan.test[is_new])
        now = measure(scored, run.metric, "test")
    then = reported(folder, run.metrics, problem.target, run.metric)
    return compare_scores(then, now, run.metric.greater_is_better)


def _cautions(run: SavedRun, new: NewData, found: NewScores, stale: np.ndarray) -> Iterator[str]:
    if stale.any():
        yield (
            f"The first {counted(int(stale.sum()), 'row')} were predicted without the outcomes "
            "just before them, so the comparison with the run leaves them out. Later rows may "
            "suffer too. Give the earlier rows as well, back to the end of the run's table."
        )
    is_new = found.scored.new_group
    if is_new is not None and not run.summary.known_groups and not is_new.all():
        yield (
            f"The model trained on other rows of the same group for "
            f"{counted(int((~is_new).sum()), 'scored row')}. The run was tested on new groups, "
            "so these rows may flatter it."
        )
    notices = Notices(run.manifest, run.predictor, "tested")
    notices.count(new.frame.take(found.problem.plan.test), found.predicted)
    yield from notices.about_columns()


def _notes(change: Change, tested: int) -> Iterator[str]:
    if tested and change.rows:
        yield (
            f"The scored rows include {tested:,} of the run's own test rows. The comparison with "
            "the run leaves those out, and every other score holds them."
        )
    if change.against == "validation":
        yield (
            "The run has no test score with an interval, so its validation score stands in. That "
            "score selected the model, and is likely to flatter it."
        )


def _drift(
    run: SavedRun, new: NewData, keys: RowKeys, own: Recognised, unseen: np.ndarray
) -> tuple[Drift, ...]:
    """Of the rows that are new to the run, with or without a target."""
    is_new = unseen & ~own.tested
    rows = sample(np.flatnonzero(is_new if is_new.any() else unseen), drift.MOST_ROWS, 0)
    summary, keys = run.summary, keys.take(rows)
    return drift.measure_drift(
        summary.bins,
        new.frame.take(rows),
        run.manifest.schema,
        drift_units(keys, summary.known_groups),
        {each.input: each.strength for each in run.metrics.effects},
        are_groups=bool(keys.groups.any()) and not summary.known_groups,
    )
