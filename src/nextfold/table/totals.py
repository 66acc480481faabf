"""Rows that sum up other rows, as spreadsheets have them. As data they would distort the score."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.table.labels import distinct, mask, spread
from nextfold.table.names import where

_ROWS_AT_EACH_END = 20_000
_LABEL_COLUMNS = 3
_SUBTOTAL = "sub[ -]?totale?s?|zwischensumme|sous-total"
_TOTAL = f"(grand |overall )?(totale?s?|totaal|sum|summe|gesamt|gesamtsumme)|{_SUBTOTAL}"
_AVERAGE = r"(grand |overall )?(average|avg\.?|mean|median)|mittelwert|durchschnitt|moyenne"
_OTHER = r"min(imum)?|max(imum)?|count|std\.?( ?dev)?|standard deviation"


def refuse_summary_rows(source: str, cells: pd.DataFrame) -> None:
    """Refuse rows with a label such as Total, Subtotal or Average, unless they look like data."""
    if len(cells) > 2 * _ROWS_AT_EACH_END:
        cells = pd.concat([cells.iloc[:_ROWS_AT_EACH_END], cells.iloc[-_ROWS_AT_EACH_END:]])
    places = [place for place, dtype in enumerate(cells.dtypes) if dtype == "str"]
    for place in places[:_LABEL_COLUMNS]:
        column = cells.iloc[:, place]
        if (rows := _summary_rows(cells, column)).any() and not rows.all():
            below = len(rows) - int(rows.argmax())
            way_out = (
                f"Use --footer-rows {below} to end the table above them"
                if below <= rows.sum() + 5 and rows[-below:].sum() * 3 > below
                else "Remove them"
            )
            raise InputError(
                f'{source} has a label such as "{column[rows].iloc[0]}" in {where(column, rows)}. '
                f"{way_out}, or use --footer-rows 0 if they are data."
            )


def _summary_rows(cells: pd.DataFrame, column: pd.Series) -> np.ndarray:
    codes, text = distinct(column)

    def labelled(pattern: str) -> np.ndarray:
        matches = pc.match_substring_regex(text, f"^(?:{pattern}):?$", ignore_case=True)
        return spread(mask(matches), codes, False)

    words = f"{_TOTAL}|{_AVERAGE}"
    candidates = labelled(f"{words}|{_OTHER}|.+ ({words})|({words}),? .+")
    if not candidates.any():
        return candidates
    # A rating can be Average and a brand Total. But such data repeats, and fills its row.
    is_alone = spread(np.bincount(codes + 1)[1:] == 1, codes, False)
    is_last = np.logical_and.accumulate(candidates[::-1])[::-1]
    blank = cells.isna().to_numpy()
    lacks_cells = blank[:, ~blank[~candidates].any(axis=0)].any(axis=1)
    return (
        labelled(f"(.+ )?({_SUBTOTAL})( .+)?")
        | (labelled(_TOTAL) & is_alone)
        | (labelled(_AVERAGE) & is_alone & is_last)
        | (candidates & lacks_cells)
    )


def refuse_last_sum(source: str, target: pd.Series) -> None:
    """Refuse a last target that is the total of many others, which chance cannot explain."""
    if target.dtype.kind not in "iuf" or pd.isna(last := target.iloc[-1]):
        return
    above = target.iloc[:-1]
    is_sum = last != 0 and abs(above.sum() - last) <= 1e-4 * abs(last) < np.inf
    if is_sum and (above > 0).sum() >= 10 and not (above < 0).any():
        raise InputError(
            f'Line {target.index[-1]} of {source} holds the sum of "{target.name}". Use '
            "--footer-rows 1 to leave it out, or --footer-rows 0 if it is data."
        )
