import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from painmon.engine.reading import Reading, Status
from painmon.engine.trend import TrendBuffer
from painmon.snapshot.readout import number_of


@given(st.lists(st.integers(1, 60), min_size=1))
def test_trends_keep_the_latest_readings_and_never_change(batches):
    buffer, last_s, trends = TrendBuffer(keep_s=100), 0, []
    for size in batches:
        buffer.extend([Reading(last_s + n, last_s + n, Status.OK) for n in range(1, size + 1)])
        last_s += size
        trends.append((last_s, buffer.trend()))
    for last_s, trend in trends:
        assert min(last_s, 100) <= len(trend) <= 200
        assert trend.probability.tolist() == list(range(trend.first_s, last_s + 1))


def test_snapshots_share_one_read_only_trend():
    buffer = TrendBuffer()
    buffer.extend([Reading(1, None, Status.BASELINE)])
    early = buffer.trend()
    buffer.extend([Reading(2, 0.5, Status.OK)])
    assert np.shares_memory(early.probability, buffer.trend().probability)
    assert np.isnan(early.probability[0])
    assert not early.probability.flags.writeable


def test_the_peak_is_of_the_last_minute():
    values = {10: 0.9, 50: 0.5}
    readings = [Reading(n, values.get(n, 0.125), Status.OK) for n in range(1, 101)]
    buffer = TrendBuffer()
    buffer.extend(readings)
    number = number_of(readings[79], buffer.trend())
    assert (number.probability, number.peak, number.peak_age_s) == (0.125, 0.5, 30)
