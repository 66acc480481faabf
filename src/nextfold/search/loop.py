"""The search: which candidate is next, whether it fits the budget, and when to stop."""

from collections.abc import Callable, Iterator, Sequence

from nextfold.errors import InputError
from nextfold.search.blend import Weights
from nextfold.search.budget import Allowance, Budget, Cost, OutOfTime
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development
from nextfold.search.leaderboard import Leaderboard, Selection
from nextfold.search.portfolio import portfolio
from nextfold.search.transforms import TransformChoice
from nextfold.search.trials import validate
from nextfold.search.tuning import variation
from nextfold.settings import Settings

# Candidates that have become known since the last call. With True, this is the last call, and it
# may wait for them.
Suggestions = Callable[[bool], Sequence[Candidate]]

_PATIENCE = 3  # tuning steps in a row that may fail to help


def select(
    development: Development,
    settings: Settings,
    budget: Budget,
    own: Sequence[Candidate] = (),
    suggestions: Suggestions = lambda last: (),
    progress: Callable[[str], None] = lambda line: None,
) -> Selection:
    """Try the portfolio, then tune its leaders, until the budget or the gains end."""
    rows = len(development.cv[-1][0])
    planned = portfolio(development.context, rows, settings.algorithms, own)
    names = [candidate.name for candidate in planned]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f'Two candidates are named "{repeated[0]}". Rename yours.')
    board, transforms = Leaderboard(development, budget, settings.blend), TransformChoice()
    skipped = []
    for candidate in _candidates(planned, board, suggestions):
        try:
            candidate = candidate.for_rows(development.fewest_training_rows)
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
    return board.selection(skipped)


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
    yield from planned
    development, failures = board.development, 0
    while failures < _PATIENCE:
        yield from suggestions(False)
        ranked = [trial.candidate for trial in board.ranked(board.trials)]
        tuned = variation(ranked, development.fewest_training_rows, development.context.seed)
        if tuned is None:
            break
        improvements = board.improvements
        yield tuned
        failures = 0 if board.improvements > improvements else failures + 1
    yield from suggestions(True)


def _allowance(candidate: Candidate, board: Leaderboard) -> Allowance:
    """The time that a candidate gets. The first model is trained however late it is."""
    kept = [trial.cost for trial in board.trials if trial.candidate.name in board.weights]
    required = all(trial.candidate.algorithm == "Baseline" for trial in board.trials)
    free = board.budget.left(kept)
    # A stage cannot be interrupted, and one stage alone is rarely worth having.
    alike = [trial for trial in board.trials if trial.candidate.algorithm == candidate.algorithm]
    if not required and free <= 2 * max((trial.cost.first_stage for trial in alike), default=0):
        raise OutOfTime

    def spare(cost: Cost) -> float:
        return board.budget.left([*kept, cost])

    # A candidate stops growing at half of the free time, so that others get a turn.
    return Allowance(spare, free / 2, required)
