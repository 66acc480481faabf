"""The distribution of a candidate's scores over Monte Carlo cuts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nextfold.scoring.results import number


def score_distribution(fold_scores: Sequence[float | None] | np.ndarray) -> dict[str, Any]:
    """Summarise the cuts' scores. Cuts with an undefined score are counted and left out.

    ``standard_error`` says how far ``mean`` would move with other random cuts of this same table.
    The cuts share rows, so it does not measure how the score would vary on new data.
    """
    scores = np.array(fold_scores, dtype=float)
    defined = scores[np.isfinite(scores)]
    count = len(defined)
    summary: dict[str, Any] = {"cuts": count, "undefined": len(scores) - count}
    if not count:
        empty = ("mean", "sd", "standard_error", "percentiles", "histogram", "convergence")
        return summary | dict.fromkeys(empty)
    sd = defined.std(ddof=1) if count > 1 else np.nan
    # Scores that differ by rounding alone leave no room for bins between them.
    margin = 1e-9 * (np.abs(defined).max() or 1)
    counts, edges = np.histogram(defined, 20, (defined.min() - margin, defined.max() + margin))
    steps = np.unique(np.linspace(1, count, 50).round().astype(int))
    return summary | {
        "mean": float(defined.mean()),
        "sd": number(sd),
        "standard_error": number(sd / np.sqrt(count)),
        "percentiles": np.percentile(defined, [2.5, 97.5]).tolist(),
        "histogram": {"edges": edges.tolist(), "counts": counts.tolist()},
        "convergence": {
            "cuts": steps.tolist(),
            "mean": (defined.cumsum()[steps - 1] / steps).tolist(),
        },
    }
