"""recipes/grouped.py on plain mljar-supervised."""

import steps
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

options, data = steps.arguments(__doc__), steps.load("grouped")
machines = data["machine_id"].to_numpy()

outer = GroupShuffleSplit(1, test_size=0.2, random_state=options.seed)
development, test = next(outer.split(data, groups=machines))
folds = GroupKFold(3).split(development, groups=machines[development])
cuts = [(development, test), *((development[a], development[b]) for a, b in folds)]
if options.splits:
    cuts = steps.saved_cuts(options.splits)
assert not any(set(machines[train]) & set(machines[scored]) for train, scored in cuts)

steps.carry_out(data, ["temperature", "pressure"], "wear", cuts, options)
