"""From the words after a command's name to a call of its function."""

import importlib
import inspect
from collections.abc import Collection, Sequence
from typing import Annotated, Any

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

from nextfold.cli.output import Result, show, stdout_to_stderr
from nextfold.errors import InputError

Json = Annotated[
    bool,
    Parameter(negative="", show_default=False, help="Print the result as JSON, and nothing else."),
]
Trust = Annotated[
    bool,
    Parameter(negative="", show_default=False, help="Allow code that a saved run's folder holds."),
]
Started = Annotated[float, Parameter(parse=False)]
# A command that takes these reports them itself, together with the other mistakes.
UnknownFlags = Annotated[dict[str, str], Parameter(parse=False)]


def dispatch(name: str, module: str, tokens: Sequence[str], started: float) -> int:
    """Call the function `name` of ``nextfold.cli.<module>``, and print its `Result`."""
    function = getattr(importlib.import_module(f"nextfold.cli.{module}"), name)
    app = App(
        name=f"nextfold {name}",
        default_command=function,
        version_flags=(),
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=()),
    )
    app["--help"].show = False
    supplied: dict[str, Any] = {"started": started}
    if "unknown" in inspect.signature(function).parameters:
        known = {flag for argument in app.assemble_argument_collection() for flag in argument.names}
        tokens, supplied["unknown"] = _set_aside_unknown(tokens, known | {"--help"})
    try:
        command, bound, unparsed = app.parse_args(tokens, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        cause = str(error)
        if isinstance(error, MissingArgumentError) and error.argument:
            cause = f"Give a value for {error.argument.name}."
        raise InputError(f'{cause}\n"nextfold {name} --help" lists the options.') from None
    keywords = bound.kwargs | {key: supplied[key] for key in unparsed}
    if as_json := keywords.get("json", False):
        with stdout_to_stderr():
            result = command(*bound.args, **keywords)
    else:
        result = command(*bound.args, **keywords)
    if not isinstance(result, Result):
        return 0
    show(result, as_json=as_json)
    return result.status


def _set_aside_unknown(
    tokens: Sequence[str], known: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """Take out each unknown flag, and the values that follow it."""
    kept: list[str] = []
    unknown: dict[str, str] = {}
    key = None
    for position, token in enumerate(tokens):
        if token == "--":
            return [*kept, *tokens[position:]], unknown
        if token.startswith("--"):
            flag, _, value = token.partition("=")
            key = None if flag.replace("_", "-") in known else flag[2:].replace("-", "_")
            if key is not None:
                unknown[key] = value
        elif key is not None:
            unknown[key] = token
        if key is None:
            kept.append(token)
    return kept, unknown
