"""The command that trains a run's experiment again, with that run as the reference."""

import shlex

from nextfold.settings import Settings

EXPERIMENT = "experiment.toml"


def retrain_command(folder: str, settings: Settings) -> str:
    """For the run that a user would type as ``folder``."""
    folder = f"./{folder}" if folder.startswith("-") else folder
    words = ["nextfold", "run", f"{folder}/{EXPERIMENT}", "--data", "NEWER_TABLE"]
    if not settings.outer_folds:  # A nested run tests every row, so none is unseen.
        words += ["--reference", folder, "--test-size", "unseen"]
    return shlex.join(words + ["--trust"] * (settings.engine == "only"))
