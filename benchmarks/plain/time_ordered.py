"""recipes/time_ordered.py on plain mljar-supervised."""

import numpy as np
import steps
from sklearn.model_selection import TimeSeriesSplit

options, data = steps.arguments(__doc__), steps.load("time_ordered")
dates, rows = data["date"], np.arange(len(data))

development, test = rows[:-67], rows[-60:]
cuts = [(development, test), *TimeSeriesSplit(3, test_size=40, gap=7).split(development)]
if options.splits:
    cuts = steps.saved_cuts(options.splits)
assert all((dates[scored].min() - dates[train].max()).days > 7 for train, scored in cuts)

steps.carry_out(data, ["day", "weekend", "planned_load"], "energy", cuts, options)
