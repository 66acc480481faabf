import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nextfold.features.history import learn_history


def test_summaries_of_a_small_panel():
    groups, times = np.array([0.0, 0, 0, 1]), np.array([1.0, 2, 3, 2])
    history, past = learn_history(groups, times, np.array([[2.0], [4], [9], [7]]), np.ones(4), 2)
    assert np.isnan(past[[0, 3], 0]).all()
    assert past[2].tolist() == [3, 1, 0, 0, 2, 1]
    later = history(np.array([0.0, 1, np.nan]), np.full(3, 10.0))
    assert later[:2].tolist() == [[5, 4, 0, 0, 3, 7], [7, 0, 0, 0, 1, 8]]
    assert np.isnan(later[2, 0])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(0, 4))
def test_a_row_sees_only_its_own_groups_old_targets(rows, ahead):
    groups, times = np.array(rows, float).T
    targets = np.arange(len(rows), dtype=float)[:, None]
    hidden = (groups != groups[0]) | (times > times[0] - max(ahead, 1))
    seen = [
        learn_history(groups, times, signal, np.full(len(rows), ahead), 4)[1][0]
        for signal in (targets, targets + 100 * hidden[:, None])
    ]
    np.testing.assert_allclose(*seen, atol=1e-9)
