import numpy as np
import pytest

from painmon.pipeline.recipes.bedside.stage import waveforms
from painmon_models.personal import ResponsePrior, p_value
from painmon_models.response import Evidence, fit_components, time_course, wide_basis

ROOT = np.diag([3.0, 1.5, 0.8, 0.6, 0.8, 1.0])


def test_the_test_is_exact_on_noise_of_any_size_and_shape():
    rng = np.random.default_rng(0)
    draws = [3 * rng.standard_t(4, (26, 6)) * [2, 1, 1, 1, 1, 1] for _ in range(200)]
    p = np.array([p_value(ResponsePrior(ROOT), x[:6], [x[6:]], rng) for x in draws])
    assert np.abs(np.sort(p) - np.linspace(0, 1, len(p))).max() < 1.95 / len(p) ** 0.5  # KS, 0.1%


@pytest.mark.parametrize("truth", [(3, 1, 0, 0, 0, 0), (-8, 3, 1, 0, 0, -2)])
def test_a_response_of_either_sign_is_found_and_measured(truth):
    rng = np.random.default_rng(1)
    trials, prior = truth + rng.standard_normal((40, 6)), ResponsePrior(ROOT)
    assert p_value(prior, trials, [rng.standard_normal((20, 6))], rng) < 0.001
    assert prior.update(trials).mean == pytest.approx(truth, abs=0.7)


def test_only_a_patient_unlike_the_cohort_needs_a_new_cluster():
    noise, prior = np.random.default_rng(2).standard_normal((12, 6)), ResponsePrior(ROOT)
    assert prior.log_odds_of_new(ROOT[0] + noise) < -2 < 2 < prior.log_odds_of_new(noise - ROOT[0])


def test_a_planted_response_and_its_spread_between_patients_are_recovered():
    rng = np.random.default_rng(3)
    basis = wide_basis(waveforms()).reshape(64, -1)
    course = np.exp(-(((np.arange(1, 21) - 11) / 4) ** 2))[:, None] * [0.4, -0.1]
    patients = []
    for _ in range(200):
        response = (course[..., None] * [1, rng.normal(0.2, 0.5), 0, 0]).ravel()
        measured = response + rng.standard_normal(response.size) / 20
        patients.append(Evidence(400 * basis @ measured, 400 * basis @ basis.T))
    components = fit_components(patients, waveforms())
    assert np.abs(components[0, ..., 0] - course).max() < 0.02
    assert np.abs(components[1, ..., 1] - 0.5 * course).max() < 0.03
    assert np.abs(components[2]).max() < 0.03
    mean, error = time_course(patients[0], waveforms())
    assert (np.abs(mean - course) < 4 * error).all()
