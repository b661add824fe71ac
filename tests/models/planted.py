"""Windows from patients whose clusters are known."""

import numpy as np


def planted(patients, windows, columns, groups, *, strength=3.0, seed=0):
    """Balanced labels from one logistic model per group. Returns x, y, patient and group."""
    rng = np.random.default_rng(seed)
    group = np.arange(patients) % groups
    patient = np.arange(patients).repeat(windows)
    x = np.c_[rng.normal(size=(len(patient), columns - 1)), np.ones(len(patient))]
    theta = rng.normal(size=(groups, columns))
    theta *= strength / np.linalg.norm(theta, axis=1, keepdims=True)
    y = rng.logistic(size=len(x)) < np.vecdot(x, theta[group[patient]])
    return x, y.astype(float), patient, group


def rare_events(patients, windows, columns, *, strength=4.0, seed=0):
    """A few noxious windows among many overlapping quiet ones. Returns x, y, patient, weight.

    Responses vary in size; one patient in ten has none, and one in five has another pattern.
    """
    rng = np.random.default_rng(seed)
    patient = np.arange(patients).repeat(windows)
    y = np.tile(np.arange(windows) < 18, patients).astype(float)
    patterns = np.linalg.qr(rng.normal(size=(columns - 1, 2)))[0].T
    size = strength * rng.uniform(0.6, 1.4, patients) * (np.arange(patients) % 10 != 9)
    response = size[:, None] * patterns[(np.arange(patients) % 5 == 0).astype(int)]
    x = rng.normal(size=(len(y), columns - 1)) + y[:, None] * response[patient]
    return np.c_[x, np.ones(len(y))], y, patient, np.where(y, 1 / 3, 1 / 10)
