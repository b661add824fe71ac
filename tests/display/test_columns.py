import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from painmon.display.widgets.columns import columns, runs
from painmon.engine.reading import Reading, Status
from painmon.engine.trend import TrendBuffer


@given(
    values=st.lists(st.none() | st.floats(0, 1, width=32), max_size=300),
    first_s=st.integers(1, 100),
    start_s=st.integers(0, 400),
    span_s=st.integers(1, 500),
    most=st.integers(1, 60),
)
def test_each_column_holds_the_peak_of_its_seconds(values, first_s, start_s, span_s, most):
    by_second = dict(enumerate(values, first_s))
    buffer = TrendBuffer()
    buffer.extend([Reading(second, value, Status.OK) for second, value in by_second.items()])
    trend = buffer.trend()

    cut = columns(trend, trend.probability, start_s, start_s + span_s, most)

    assert len(cut.value) <= most + 1
    covered = set()
    for left, right, peak, gap in zip(
        cut.edges_s, cut.edges_s[1:], cut.value, cut.gap, strict=False
    ):
        seconds = [second for second in by_second if left < second < right]
        numbers = [by_second[second] for second in seconds if by_second[second] is not None]
        np.testing.assert_equal(peak, max(numbers, default=np.nan))
        assert gap == (len(numbers) < len(seconds) / 2)
        covered.update(seconds)
    assert covered >= {second for second in by_second if start_s <= second <= start_s + span_s}


def test_runs_reach_both_ends():
    assert runs(np.array([True, True, False, True])) == [(0, 2), (3, 4)]
    assert runs(np.array([], bool)) == []
