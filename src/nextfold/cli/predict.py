"""``nextfold predict``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from nextfold.cli.dispatch import Json, Trust
from nextfold.cli.flags import flags_for, given
from nextfold.cli.output import Result, collected_notices, written_result
from nextfold.settings.table import ReadSettings

if TYPE_CHECKING:
    ReadFlags = Any
else:
    ReadFlags = flags_for(ReadSettings.model_fields)


def predict(
    run: Path,
    data: Path,
    /,
    *,
    output: Path,
    history: Path | None = None,
    keep: Annotated[
        list[str] | None, Parameter(consume_multiple=(1, None), json_list=False)
    ] = None,
    by_group: Annotated[bool, Parameter(negative="", show_default=False)] = False,
    reasons: Annotated[int, Parameter(show_default=False)] = 0,
    model: Literal["tested", "all"] = "tested",
    trust: Trust = False,
    flags: ReadFlags = None,
    json: Json = False,
) -> Result:
    """Predict new rows with a run's model.

    Parameters
    ----------
    run
        The run's folder.
    data
        A table of new rows. It is read as the run's table was, unless a flag says otherwise.
    output
        A new CSV or Parquet file, with one row for each input row.
    history
        A table of labelled rows, with newer outcomes than the run has seen.
    keep
        Columns of the new rows to copy into the output.
    by_group
        Write one row for each group: the mean of its rows' numbers or probabilities.
    reasons
        Add this many of the inputs that move each row's prediction most.
    model
        The model that was tested, or the unscored one that --refit-all trained on all rows.
    """
    from nextfold.runs.run import Run

    loaded = Run(run, trust=trust)
    with collected_notices() as notices:
        rows = loaded.predict_file(
            data,
            output,
            keep=keep or (),
            by_group=by_group,
            reasons=reasons,
            history=history,
            model=model,
            **given(flags),
        )
    return written_result(loaded, model, output, rows, notices)
