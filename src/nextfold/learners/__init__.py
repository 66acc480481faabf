"""Model families. Each trains in stages, so that all folds can stop at the same one.

A stage adds boosting rounds, trees or epochs, or loosens a penalty. No learner stops by itself on
the rows that it predicts, and none makes a random inner cut. Libraries are imported on first use.
"""

from nextfold.learners import (
    catboost,
    kernel,
    lightgbm,
    linear,
    neighbours,
    network,
    trees,
    xgboost,
)
from nextfold.learners.family import Family, NothingToLearn, Stage, TrainingSet
from nextfold.learners.forecaster import Forecaster
from nextfold.learners.losses import Loss
from nextfold.learners.model import FinalModel, Model
from nextfold.learners.own import OwnModel

FAMILIES: dict[str, Family] = {
    "Linear": linear.LINEAR,
    "Ridge": linear.RIDGE,
    "Additive": linear.ADDITIVE,
    "Kernel": kernel.KERNEL,
    "Decision Tree": trees.DECISION_TREE,
    "Random Forest": trees.RANDOM_FOREST,
    "Extra Trees": trees.EXTRA_TREES,
    "Nearest Neighbors": neighbours.NEIGHBOURS,
    "Neural Network": network.NETWORK,
    "Bent Network": network.BENT_NETWORK,
    "LightGBM": lightgbm.LIGHTGBM,
    "Xgboost": xgboost.XGBOOST,
    "CatBoost": catboost.CATBOOST,
}

__all__ = [
    "FAMILIES",
    "Family",
    "FinalModel",
    "Forecaster",
    "Loss",
    "Model",
    "NothingToLearn",
    "OwnModel",
    "Stage",
    "TrainingSet",
]
