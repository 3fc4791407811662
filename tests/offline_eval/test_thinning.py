import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from offline_eval.thinning import extremes


@given(st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=1, max_size=200), st.integers(2, 40))
def test_an_extreme_as_far_out_is_kept_beside_every_sample(numbers, points):
    values = np.array(numbers)
    kept, reach = extremes(values, points), len(values) / (points // 2) + 1
    assert len(kept) <= points
    for index in np.flatnonzero(~np.isnan(values)):
        near = values[kept[np.abs(kept - index) <= reach]]
        assert np.nanmin(near) <= values[index] <= np.nanmax(near)


def test_columns_share_their_rows_and_a_gap_stays():
    values = np.zeros((1000, 2))
    values[123, 0], values[877, 1], values[400:600] = 5, -5, np.nan
    assert {123, 877, 400, 500} <= set(extremes(values, 20).tolist())
