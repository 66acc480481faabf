import numpy as np
import pandas as pd

from nextfold.table import Column
from nextfold.timeline.calendar import date_parts


def test_parts_of_the_date_are_found_by_their_values_in_any_zone():
    moments = pd.date_range("2023-01-01", periods=5000, freq="67min")
    local = moments - pd.Timedelta(hours=5)
    numbers = {
        "a": local.month,
        "b": local.day,
        "year": local.year,
        "hour": local.hour,
        "month": np.random.default_rng(0).integers(1, 13, 5000),
    }
    columns = [Column("at", "datetime", role="time"), *(Column(x, "number") for x in numbers)]
    matrix = np.column_stack([moments.as_unit("s").asi8, *numbers.values()]).astype(float)
    assert date_parts(matrix, columns) == (1, 2)
    assert date_parts(matrix[:, 1:], columns[1:]) == ()
