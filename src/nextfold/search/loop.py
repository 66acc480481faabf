"""The search: which candidate is next, whether it fits the budget, and when to stop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nextfold.errors import InputError
from nextfold.search import halving, refining
from nextfold.search.blend import Weights
from nextfold.search.budget import Allowance, Budget, Cost, OutOfTime
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development
from nextfold.search.leaderboard import Leaderboard, Selection
from nextfold.search.portfolio import in_turns, portfolio
from nextfold.search.repeats import repeated
from nextfold.search.rounding import rounding_step
from nextfold.search.transforms import TransformChoice
from nextfold.search.trials import validate
from nextfold.settings import Settings

# Candidates that have become known since the last call. With True, this is the last call, and it
# may wait for them.
Suggestions = Callable[[bool], Sequence[Candidate]]


def select(
    development: Development,
    settings: Settings,
    budget: Budget,
    own: Sequence[Candidate] = (),
    suggestions: Suggestions = lambda last: (),
    progress: Callable[[str], None] = lambda line: None,
) -> Selection:
    """Try the portfolio, then improve its leaders, until the budget or the gains end."""
    planned = portfolio(development.context, development.most_rows, settings.algorithms, own)
    names = [candidate.name for candidate in planned]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f'Two candidates are named "{twice[0]}". Rename yours.')
    board, transforms = Leaderboard(development, budget, settings.blend), TransformChoice()
    skipped = []
    for candidate in _candidates(planned, board, suggestions):
        try:
            candidate = candidate.for_rows(development.fewest_rows)
            trial = transforms.validate(candidate, development, _allowance(candidate, board))
        except OutOfTime:
            skipped.append(candidate)
        except Exception as error:
            if candidate.source != "engine":  # Its settings come from outside, and may be unusable.
                raise
            progress(f"{candidate.name}: left out, as it failed with {type(error).__name__}")
        else:
            board.add(trial)
            progress(f"{candidate.name}: {development.metric.name} {trial.score:.4g}")
    selection = replace(board.selection(), skipped=tuple(skipped))
    selection = repeated(selection, board)
    # Whoever names the candidates, or asks for the best one alone, gets them as they are.
    if settings.blend and not (settings.algorithms or own):
        return replace(selection, step=rounding_step(selection.predicted, development))
    return selection


def replay(development: Development, tried: Sequence[Candidate], weights: Weights) -> Selection:
    """Train what a recorded search tried, and keep its choice. Reads no clock."""
    trials = []
    for candidate in tried:
        trials.append(validate(candidate, development, Allowance()))
        if candidate.name not in weights:
            trials[-1].models.clear()
    return Selection(tuple(trials), weights)


def _candidates(
    planned: Sequence[Candidate], board: Leaderboard, suggestions: Suggestions
) -> Iterator[Candidate]:
    """Each step reads the leaderboard as the candidates before it have left it."""
    development = board.development
    for candidate in in_turns(planned, board):
        yield halving.screened(candidate, development)
    yield from (halving.screened(each, development) for each in suggestions(False))
    yield from halving.promotions(board)
    yield from refining.tunings(board)
    yield from refining.steadyings(board)
    yield from (halving.screened(each, development) for each in suggestions(True))


def _allowance(candidate: Candidate, board: Leaderboard) -> Allowance:
    """The time that a candidate gets. The first model is trained however late it is."""
    kept = [each.cost for each in board.members if each.candidate.name != candidate.parent]
    required = all(trial.is_baseline for trial in board.trials)
    free = board.budget.left(kept)
    # A stage cannot be interrupted, and one stage alone is rarely worth having.
    alike = [
        trial.cost.first_stage
        for trial in board.trials
        if (trial.candidate.algorithm, trial.candidate.history, trial.candidate.rows)
        == (candidate.algorithm, candidate.history, candidate.rows)
    ]
    if not required and free <= 2 * min(alike, default=0):
        raise OutOfTime

    def spare(cost: Cost) -> float:
        return board.budget.left([*kept, cost])

    # A new candidate stops growing at a share of the free time, so that others get a turn.
    is_favourite = candidate.draws_examples and board.development.context.has_horizon
    share = 1.0 if candidate.parent else 0.8 if is_favourite else 0.5
    return Allowance(spare, share * free, required)
