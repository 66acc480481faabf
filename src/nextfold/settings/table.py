"""Options that say how a table is read and what its columns are for."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

Task = Literal["regression", "binary", "multiclass"]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class TableSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    target: str
    """Column to predict."""
    group: Names = ()
    """Column or columns that identify a machine, customer or site."""
    time: Names = ()
    """Column of dates, timestamps or numbers; or a date column and a time-of-day column."""
    label_end: str | None = None
    """Column that says when each target became known."""
    fold_column: str | None = None
    """Column of your own fold labels, for the split rule "column"."""
    weight: str | None = None
    """Column of row weights, for training and for scores."""
    features: Names = ()
    """The only inputs. Default: every column that has no other role."""
    drop: Names = ()
    """Columns that are no inputs."""
    categorical: Names = ()
    """Columns whose numbers are codes."""
    task: Task | None = None
    """Default: inferred from the target."""
    positive: str | int | float | bool | None = None
    """The class of interest. Default: the rarer class."""
    test_data: Path | None = None
    """A test table reserved beforehand."""
