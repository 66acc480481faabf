"""nextfold's own search: candidates on the plan's folds, their blend, and the final model.

It reads development rows only, writes no file and imports none of the engine.
"""

from nextfold.search.budget import Budget, Finishing
from nextfold.search.candidates import Candidate, own_candidates
from nextfold.search.development import Caps, Development
from nextfold.search.leaderboard import Selection
from nextfold.search.loop import replay, select
from nextfold.search.rows import Rows

__all__ = [
    "Budget",
    "Candidate",
    "Caps",
    "Development",
    "Finishing",
    "Rows",
    "Selection",
    "own_candidates",
    "replay",
    "select",
]
