"""The ``nextfold`` command: flags in, text out. Each command is imported only when it is used."""

import gc
import signal
import sys
import time
from collections.abc import Sequence

from nextfold.cli.output import say
from nextfold.errors import CheckError, InputError

COMMANDS = {
    "init": ("init", "Show a table's columns and write an experiment file to start from."),
    "plan": ("train", "Make and audit the test set and the folds, without training."),
    "run": ("train", "Train on honest folds, score the test set and write a report."),
    "predict": ("predict", "Predict new rows with a run's model."),
    "forecast": ("forecast", "Forecast one horizon ahead from the newest data."),
    "score": (
        "score",
        "Score a run's model on newer rows: has it got worse, and what has drifted?",
    ),
    "test": ("recheck", "Score the test set of a run made with --no-test, once."),
    "verify": ("recheck", "Check a run's files, scores and splits. Loads no model."),
    "reproduce": ("recheck", "Train a run again and compare the results."),
    "compare": ("recheck", "Rank runs on the same folds by validation score."),
    "sweep": ("train", "Run many experiments, here or on a Dask cluster."),
}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Returns 0 when done, 1 when a check failed, 2 for input to correct."""
    started = time.monotonic()
    name, *tokens = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("--help", "-h", "help"):
        say(_overview(), sys.stdout)
        return 0
    if name == "--version":
        from importlib.metadata import version

        say(version("nextfold"), sys.stdout)
        return 0
    if argv is None:
        # Being terminated cleans up like Ctrl-C. A program that calls us keeps its own handler.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        if name in ("predict", "forecast") and "--help" not in tokens:
            _import_for_predicting()
    try:
        if name not in COMMANDS:
            raise InputError(_unknown_command(name))
        from nextfold.cli.dispatch import dispatch

        return dispatch(name, COMMANDS[name][0], tokens, started)
    except (InputError, CheckError) as error:
        say(f"Error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        say("Stopped. Finished runs are untouched, and the same command can be run again.")
        return INTERRUPTED


def _import_for_predicting() -> None:
    """Imports are most of a short prediction's time. They make many objects and no garbage, so
    the collector is kept from searching those, now and at exit."""
    gc.disable()
    import nextfold.cli.predict
    import nextfold.runs.run  # noqa: F401

    gc.freeze()
    gc.enable()


def _overview() -> str:
    commands = "\n".join(f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        "Usage: nextfold COMMAND [OPTIONS]\n\n"
        "AutoML experiments for tables whose rows are not independent.\n\n"
        f"Commands:\n{commands}\n\n"
        "Example:\n  nextfold run sales.csv --target units --time date\n\n"
        '"nextfold COMMAND --help" lists the options, and --version prints the version.\n'
        "Exit status: 0 done, 1 a check failed, 2 the input needs correcting."
    )


def _unknown_command(name: str) -> str:
    from nextfold.settings.parse import did_you_mean  # It imports pydantic, which --help must not.

    guess = did_you_mean(name, COMMANDS)
    return f'There is no command "{name}".{guess} The commands are {", ".join(COMMANDS)}.'
