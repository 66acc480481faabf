"""``nextfold score``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextfold.cli.dispatch import Json, Trust
from nextfold.cli.flags import flags_for, given
from nextfold.cli.output import Result
from nextfold.settings.table import ReadSettings

if TYPE_CHECKING:
    ScoreFlags = Any
else:
    ScoreFlags = flags_for([*ReadSettings.model_fields, "not_missing"])


def score(
    run: Path,
    data: Path,
    /,
    *,
    output: Path | None = None,
    trust: Trust = False,
    flags: ScoreFlags = None,
    json: Json = False,
) -> Result:
    """Score a run's model on newer rows. The exit status is 1 if it has got worse.

    Parameters
    ----------
    run
        The run's folder, which stays as it is.
    data
        A table of newer rows. Without the target, only the drift of the inputs is measured.
    output
        A new folder for metrics.json and report.html. Default: only print the result.
    """
    from nextfold.runs.run import Run

    found = Run(run, trust=trust).score(data, output=output, **given(flags))
    return Result(found.summary(), {"output": found.path, **found.metrics}, int(found.worse))
