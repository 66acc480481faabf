"""``nextfold forecast``."""

from pathlib import Path
from typing import Literal

from nextfold.cli.dispatch import Json, Trust
from nextfold.cli.flags import given
from nextfold.cli.output import Result, collected_notices, written_result
from nextfold.cli.predict import ReadFlags


def forecast(
    run: Path,
    data: Path,
    /,
    *,
    output: Path,
    future: Path | None = None,
    model: Literal["tested", "all"] = "tested",
    trust: Trust = False,
    flags: ReadFlags = None,
    json: Json = False,
) -> Result:
    """Forecast one horizon ahead from the newest data, without retraining.

    Parameters
    ----------
    run
        The run's folder.
    data
        A table of labelled rows. The forecast begins after its last one.
    output
        A new CSV or Parquet file, with one row for each series and step.
    future
        A table of the planned inputs for the forecast's times, where the model has any.
    model
        The model that was tested, or the unscored one that --refit-all trained on all rows.
    """
    from nextfold.runs.outputs import write_table
    from nextfold.runs.run import Run

    loaded = Run(run, trust=trust)
    with collected_notices() as notices:
        rows = write_table([loaded.forecast(data, future, model=model, **given(flags))], output)
    return written_result(loaded, model, output, rows, notices)
