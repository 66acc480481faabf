"""The commands that work on finished runs: ``test``, ``verify``, ``reproduce`` and ``compare``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from nextfold.cli.dispatch import Json, Trust
from nextfold.cli.output import Result, run_result

MovedData = Annotated[Path | None, Parameter(help="The run's table, if it has moved.")]
MovedTestData = Annotated[
    Path | None, Parameter(help="Its test table, if it had one that has moved.")
]


def test(
    run: Path,
    /,
    *,
    data: MovedData = None,
    test_data: MovedTestData = None,
    trust: Trust = False,
    json: Json = False,
) -> Result:
    """Score the test set of a run made with --no-test, once.

    Parameters
    ----------
    run
        The run's folder.
    """
    from nextfold.experiment import score_later

    return run_result(score_later(run, data, test_data, trust=trust))


def verify(
    run: Path, /, *, data: MovedData = None, test_data: MovedTestData = None, json: Json = False
) -> Result:
    """Check a run's files, scores and splits. Loads no model, so it is safe on anyone's folder.

    Parameters
    ----------
    run
        The run's folder.
    """
    from nextfold.runs.verify import verify as verify_run

    found = verify_run(run, data, test_data)
    return Result(str(found), {"passed": found.passed, **asdict(found)}, 0 if found.passed else 1)


def reproduce(
    run: Path,
    /,
    *,
    output: Path | None = None,
    data: MovedData = None,
    test_data: MovedTestData = None,
    trust: Trust = False,
    json: Json = False,
) -> Result:
    """Train a run again from its recorded settings and splits, and compare the results.

    Parameters
    ----------
    run
        The run's folder.
    output
        A new folder for the second run. Default: a fresh name in outputs/.
    """
    from nextfold.experiment import reproduce as reproduce_run

    found = reproduce_run(run, output, data, test_data, trust=trust)
    verdict = "The results match." if found.matches else "The results differ."
    value = {
        "output": found.run.path,
        "matches": found.matches,
        "differences": found.differences,
        "version_changes": found.version_changes,
    }
    text = "\n".join(
        [verdict, *found.differences, *found.version_changes, f"Saved in {found.run.path}"]
    )
    return Result(text, value, 0 if found.matches else 1)


def compare(*runs: Path, json: Json = False) -> Result:
    """Rank runs on the same folds by validation score.

    Parameters
    ----------
    runs
        The runs' folders.
    """
    from nextfold.runs.compare import compare as compare_runs

    ranked = compare_runs(runs)
    return Result(str(ranked), {"metric": ranked.metric, "runs": ranked.rows})
