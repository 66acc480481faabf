"""``nextfold predict``."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nextfold.cli.dispatch import Json, Trust
from nextfold.cli.flags import flags_for, given
from nextfold.cli.output import Result
from nextfold.errors import InputError, PredictionNotice
from nextfold.settings.table import ReadSettings

if TYPE_CHECKING:
    ReadFlags = Any
else:
    ReadFlags = flags_for(ReadSettings.model_fields)

_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".tsv", ".json", ".gz", ".zip")


def predict(
    run: Path,
    data: Path,
    /,
    *,
    output: Path,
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
        A new CSV file, with one row for each input row.
    model
        The model that was tested, or the unscored one that --refit-all trained on all rows.
    """
    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f'Predictions are written as CSV, not as {output.suffix}. Use --output "'
            f'{output.with_name(output.name.partition(".")[0] + ".csv")}".'
        )
    from nextfold.runs.folder import new_file
    from nextfold.runs.opening import open_folder

    open_folder(run)
    with new_file(output) as staged:
        from nextfold.runs.run import Run
        from nextfold.table.csv import write_csv
        from nextfold.table.names import counted

        loaded = Run(run, trust=trust)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", PredictionNotice)
            predictions = loaded.predict_frame(data, model=model, **given(flags))
        write_csv(predictions, staged.path)
    notices = list(dict.fromkeys(str(warning.message) for warning in caught))
    described = loaded.describe_model(model)
    lines = [
        described,
        *(f"Notice: {notice}" for notice in notices),
        f"Wrote {counted(len(predictions), 'row')} to {output}",
    ]
    value = {
        "output": staged.output,
        "rows": len(predictions),
        "model": model,
        "description": described,
        "notices": notices,
    }
    return Result("\n".join(lines), value)
