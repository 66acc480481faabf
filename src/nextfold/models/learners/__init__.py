"""Learners train in stages, so that all folds can advance together and stop at the same one.

A stage adds boosting rounds, trees or epochs, or loosens a penalty. No learner stops by itself
on the rows that it watches, and none makes a random inner cut.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from nextfold.models.encoding import Style
from nextfold.models.learners import boosting, linear, others
from nextfold.models.learners.job import Job, NothingToLearn, Stage


@dataclass(frozen=True)
class Learner:
    """``usual`` stages are trained where validation rows are too few to choose a number."""

    train: Callable[[Job], Generator[Stage, None, None]]
    style: Style
    usual: int = 1
    most: int = 1
    patience: int = 2
    most_rows: int = 10**9

    @property
    def grows_trees(self) -> bool:
        return self.style in ("native", "ordered")


LEARNERS = {
    "Linear": Learner(linear.engine_linear, "linear", most_rows=200_000),
    "Ridge": Learner(linear.penalised, "linear", 4, 8, most_rows=50_000),
    "Additive": Learner(linear.penalised, "additive", 3, 8, most_rows=50_000),
    "Kernel": Learner(linear.kernel, "smooth", 4, 8, most_rows=16_000),
    "Decision Tree": Learner(others.tree, "ordered", most_rows=200_000),
    "Random Forest": Learner(others.forest, "ordered", 4, 8, most_rows=50_000),
    "Extra Trees": Learner(others.forest, "ordered", 4, 8, most_rows=50_000),
    "Nearest Neighbors": Learner(others.neighbours, "smooth", most_rows=10_000),
    "Neural Network": Learner(others.network, "smooth", 8, 40, 4, most_rows=50_000),
    "LightGBM": Learner(boosting.lightgbm, "native", 5, 100, 3),
    "Xgboost": Learner(boosting.xgboost, "ordered", 5, 100, 3),
    "CatBoost": Learner(boosting.catboost, "ordered", 3, 20, 2, most_rows=200_000),
}

__all__ = ["LEARNERS", "Job", "Learner", "NothingToLearn", "Stage"]
