"""Run this file to write docs/api.md again from the docstrings."""

import inspect
import re
from pathlib import Path

import nextfold as nf
from nextfold.experiment.reproduction import Reproduction
from nextfold.monitoring.result import Monitoring
from nextfold.planning import AuditedPlan
from nextfold.runs.compare import Ranking
from nextfold.runs.verify import Verification
from nextfold.sweeps.results import Sweep

PAGE = Path(__file__).parents[2] / "docs/api.md"

# A name is one of the package's. A class is one that its functions return.
SECTIONS = {
    "Training": ["run", "plan", AuditedPlan, "sweep", Sweep, "start_engine"],
    "Using a run": ["load", "Run", Monitoring],
    "Checking a run": [
        "compare",
        Ranking,
        "test",
        "verify",
        Verification,
        "reproduce",
        Reproduction,
    ],
    "In scikit-learn": ["NextfoldRegressor", "NextfoldClassifier", "Splitter"],
    "Errors and warnings": ["InputError", "CheckError", "PredictionNotice"],
}
# Members that only the package itself, or scikit-learn, is meant to use.
INTERNAL = {
    AuditedPlan: {"outer_cut", "tested", "outer", "usable", "to_json", "from_json"},
    nf.Run: {"describe_model", "preload", "predictor", "background"},
    nf.Splitter: {"get_metadata_routing"},
}
SECTION_HEADING = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
TERM = re.compile(r"^(\S.*)\n((?: {4}.*\n?)+)", re.MULTILINE)


def markdown(docstring):
    """Turn a docstring in NumPy's style into Markdown."""

    def item(term):
        names = ", ".join(f"`{name}`" for name in term[1].split(", "))
        return f"- {names}: {' '.join(term[2].split())}\n"

    text = inspect.cleandoc(docstring).replace("``", "`").replace("`nextfold.", "`nf.")
    text = SECTION_HEADING.sub(r"**\1**\n\n", TERM.sub(item, text))
    return re.sub(r"(?s)^>>>.*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE).strip()


def call(name, function):
    """The call with its defaults. Annotations are left out, as the docstring says more."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def members(owner):
    """The documented methods and properties that a class has from nextfold's own code."""
    for base in reversed(owner.__mro__):
        for name, member in vars(base).items():
            function = getattr(member, "fget", getattr(member, "func", member))
            ours = inspect.isfunction(function) and function.__module__.startswith("nextfold")
            public = not name.startswith("_") and name not in INTERNAL.get(owner, ())
            if ours and public and function.__doc__:
                yield call(name, member) if member is function else f"`{name}`", function.__doc__


def entry(listed):
    exported = isinstance(listed, str)
    value = getattr(nf, listed) if exported else listed
    name = f"nf.{listed}" if exported else listed.__name__
    yield f"### {name}"
    if exported and not (inspect.isclass(value) and issubclass(value, Exception)):
        yield call(name, value)
    yield markdown(value.__doc__)
    if inspect.isclass(value):
        for heading, docstring in members(value):
            yield from (f"#### {heading}", markdown(docstring))


def expected_page():
    parts = [PAGE.read_text(encoding="utf-8").partition("\n## ")[0].rstrip()]
    for section, entries in SECTIONS.items():
        parts += [f"## {section}", *(part for listed in entries for part in entry(listed))]
    return "\n\n".join(parts) + "\n"


def test_the_page_has_the_current_docstring_of_every_public_name():
    page = PAGE.read_text(encoding="utf-8")
    assert page == expected_page(), f"Renew the page with: python {__file__}"
    assert sorted(re.findall(r"^### nf\.(\w+)", page, re.MULTILINE)) == sorted(nf.__all__)


if __name__ == "__main__":
    PAGE.write_text(expected_page(), encoding="utf-8")
