"""Options that say how a table is read and what its columns are for."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

Task = Literal["regression", "binary", "multiclass"]


def as_list(value: Any) -> Any:
    """One value stands for a list of it."""
    return [value] if isinstance(value, str | int | float) else value


def _named(value: Any) -> Any:
    """Frames may number their columns, and missing codes are often numbers."""
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _folder_or_name(value: Any) -> Any:
    """A ``Run`` or a ``Path`` stands for its folder."""
    value = getattr(value, "path", value)
    return str(value) if isinstance(value, Path) else value


Name = Annotated[str, BeforeValidator(_named)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda v: () if v is None else as_list(v))]
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


class ReadSettings(BaseModel):
    """How a file is read. Each option overrides what the file itself shows."""

    # Building is deferred because predicting needs only some of the settings classes.
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    missing: Names = ()
    """Codes or words that mean "no value", such as -200. Group ids are never changed."""
    encoding: str | None = None
    """Encoding of a text file with no byte-order mark, such as cp1252. Default: utf-8."""
    separator: str | None = None
    """One character, or comma, semicolon, tab, pipe or space. Default: found in the file."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed when the numbers do not show it, as in 1.234."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Order of day, month and year. Needed when the dates do not show it, as in 03/04/2024."""
    date_format: str | None = None
    """A strptime pattern for dates in an unusual spelling. For a time column of numbers also
    excel (spreadsheet days), unix or unix-ms (since 1970), or number (a plain count)."""
    first_year: int | None = Field(None, ge=1600, le=2100)
    """The earliest year that a two-digit year can mean. Default: found from the dates."""
    sheet: Name | None = None
    """Name of the workbook's sheet, or its number from 1."""
    header_row: int | None = Field(None, ge=1)
    """Line of the column names, from 1. Default: found in the file."""
    footer_rows: int | None = Field(None, ge=0)
    """Rows at the end of the file that are no data, such as totals."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("it is no text encoding; usual ones are utf-8 and cp1252") from None
        return codecs.lookup(name).name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        mark = SEPARATORS.get(given.lower(), given.replace("\\t", "\t"))
        if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
            raise ValueError(f"give one ASCII character or one of {', '.join(SEPARATORS)}")
        return mark


class TableSettings(ReadSettings):
    target: Name
    """Column to predict."""
    group: Names = ()
    """Column or columns that identify a machine, customer or site."""
    time: Names = ()
    """Column of dates, timestamps or numbers; or a date column and a time-of-day column."""
    label_end: Name | None = None
    """Column that says when each target became known."""
    fold_column: Name | None = None
    """Column of your own fold labels, for the split rule "column"."""
    weight: Name | None = None
    """Column of row weights, for training and for scores."""
    features: Names = ()
    """The only inputs. Default: every column that has no other role."""
    drop: Names = ()
    """Columns that are no inputs."""
    categorical: Names = ()
    """Columns whose numbers are codes."""
    not_missing: Names = ()
    """Numbers that are real values, although they look like codes for "no value"."""
    labels: Literal["loose", "exact"] | None = None
    """With loose, group ids or classes that differ only in letter case, spaces, hyphens or
    underscores are one. Default: loose, with a question about classes of one or two letters."""
    text: Names = ()
    """Columns of free text. Default: found from the values."""
    past_only: Names = ()
    """Inputs that are measured, not planned, so they are known only up to the origin."""
    subgroups: Names = ()
    """Columns whose values get scores of their own. They need not be inputs."""
    reference: Annotated[Name | None, BeforeValidator(_folder_or_name)] = None
    """What is used today, to compare with: a column of its predictions, or a run folder."""
    accept: Names = ()
    """Ids of audit findings that you have examined, such as target-leak."""
    task: Task | None = None
    """Default: inferred from the target."""
    positive: str | int | float | bool | None = None
    """The class of interest. Default: the rarer class."""
    test_data: Path | None = None
    """A test table reserved beforehand."""
