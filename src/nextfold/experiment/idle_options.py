"""Options that are valid, but that this run has no use for. None may pass in silence."""

from collections.abc import Iterator

from nextfold.experiment.setup import Experiment
from nextfold.settings import Settings
from nextfold.splits.origins import looks_ahead
from nextfold.table.names import quoted


def idle_options(experiment: Experiment) -> Iterator[str]:
    """A sentence for each, with the reason."""
    problem, plan = experiment.problem, experiment.plan
    settings = problem.settings
    if settings.holidays and (why := _why_no_holidays(experiment)):
        yield f"--holidays had no effect, because {why}."
    if settings.past_only and (why := _why_no_past(experiment)):
        yield f"The model does not read {quoted(settings.past_only)} (--past-only), because {why}."
    if problem.target.classes and settings.level != Settings.model_fields["level"].default:
        yield "--level had no effect, because classes have no prediction intervals."
    if settings.engine == "off" and (settings.explain or settings.engine_options):
        option = "--explain" if settings.explain else "engine_options"
        yield f"{option} had no effect, because plain AutoML is switched off."
    if (settings.reference or experiment.reference is not None) and not len(plan.tested):
        yield "The model was not compared with the reference, because there is no test set."


def _why_no_holidays(experiment: Experiment) -> str | None:
    problem = experiment.problem
    if problem.settings.engine == "only":
        return "plain AutoML gets none of the inputs that nextfold derives"
    if all(column.role != "time" for column in experiment.reader.schema.columns):
        return "the time is no input"
    if looks_ahead(problem.timing, problem.plan):
        return "some groups train on dates that are scored for others, which a holiday would name"
    return None


def _why_no_past(experiment: Experiment) -> str | None:
    if not experiment.plan.forward:
        return "the rule does not predict later rows"
    if experiment.problem.settings.engine == "only":
        return "plain AutoML gets no history"
    return None
