"""A decision tree, a random forest and extremely randomised trees, kept as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet, in_blocks
from nextfold.saving import saved

_TREES = 16  # in one stage


@saved
@dataclass(frozen=True)
class Trees:
    """The mean of some trees, with their nodes in one set of arrays. A leaf is its own child."""

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    depth: int

    @classmethod
    def of(cls, models: Sequence[Any], classify: bool) -> "Trees":
        """From fitted scikit-learn trees."""
        trees = [model.tree_ for model in models]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots,
            np.concatenate(children).ravel(),
            np.concatenate([tree.feature.clip(0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            values if classify else values[:, 0],
            max(tree.max_depth for tree in trees),
        )

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return in_blocks(self._walk, rows, 32_768 // len(self.roots))

    def _walk(self, rows: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, (len(rows), 1))
        starts = np.arange(len(rows))[:, None] * rows.shape[1]
        for _ in range(self.depth):
            right = rows.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + right)
        return self.values[nodes].mean(axis=1)


def _criterion(data: TrainingSet) -> Params:
    return {"criterion": "poisson"} if data.objective == "poisson" else {}


def _tree(data: TrainingSet, params: Params) -> Iterator[Stage]:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeClassifier if data.classes else DecisionTreeRegressor
    model = kind(**params, **_criterion(data), random_state=data.seed)
    model.fit(data.rows, data.actual, data.weights)
    yield Stage(Trees.of([model], bool(data.classes)))


def _forest(name: str, data: TrainingSet, params: Params) -> Iterator[Stage]:
    from sklearn import ensemble

    kind = getattr(ensemble, name + ("Classifier" if data.classes else "Regressor"))
    model = kind(**params, **_criterion(data), warm_start=True, random_state=data.seed)
    total = np.zeros(1)
    for stage in count(1):
        model.set_params(n_estimators=stage * _TREES).fit(data.rows, data.actual, data.weights)
        trees = model.estimators_
        if data.validation is not None:
            total = total + Trees.of(trees[-_TREES:], bool(data.classes))(data.validation)
        yield Stage(Trees.of(trees, bool(data.classes)), total / stage)


def _few_leaves(params: Params, rows: int) -> Params:
    """A cap on leaves keeps the saved model small, however many rows there are."""
    return params | {"min_samples_leaf": max(params.get("min_samples_leaf", 1), rows // 4_000)}


def _forest_family(name: str) -> Family:
    return Family(
        partial(_forest, name),
        "ordered",
        defaults={"max_depth": 12, "max_features": 0.7, "min_samples_split": 8},
        space={
            "max_depth": (3, 5, 8, 12, 20),
            "max_features": (0.3, 0.5, 0.7, 1.0),
            "min_samples_split": (2, 8, 20, 50),
        },
        adapt=_few_leaves,
        length=lambda stages: {"trees": stages * _TREES},
        usual_stages=4,
        most_stages=8,
        most_rows=50_000,
    )


DECISION_TREE = Family(
    _tree, "ordered", {"max_depth": 3}, {"max_depth": (2, 3, 4, 6)}, most_rows=200_000
)
RANDOM_FOREST = _forest_family("RandomForest")
EXTRA_TREES = _forest_family("ExtraTrees")
