"""Unmarked drugs, tilts and motion must raise no more pain alerts than quiet time does."""

from functools import cache

import numpy as np
import pytest

from painmon_devices.simulator import faults, make_patient
from tests.patients import chances, light, pretrained, readings

TRIALS, ONSET_S, END_S = 100, 240, 480
CONFOUNDS = {
    "vasopressor": faults.Vasopressor,
    "dye": faults.Dye,
    "tilt": faults.Tilt,
    "spike": faults.Spike,
    "shift": faults.Shift,
}


@cache
def quiet_light(trial):
    return light(END_S, who=make_patient("null", 11, trial + 1))


@cache
def alerts(confound=None):
    """Alerts in the four minutes after the confound, over the same patients with the same noise."""
    total = 0
    for trial in range(TRIALS):
        added = [CONFOUNDS[confound](ONSET_S, seed=trial)] if confound else []
        chance = chances(readings(faults.with_faults(quiet_light(trial), added)))
        last_s = -np.inf
        for second in np.flatnonzero(chance[ONSET_S:] > pretrained().threshold):
            if second - last_s >= 20:
                total, last_s = total + 1, second
    return total


@pytest.mark.parametrize("confound", CONFOUNDS)
def test_a_confound_raises_no_more_alerts_than_quiet_time(confound):
    print(f"{confound}: {alerts(confound)} alerts; quiet: {alerts()}")
    assert alerts(confound) <= alerts()
