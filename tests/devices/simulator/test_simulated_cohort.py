from collections import Counter

import numpy as np
import pytest

from painmon_devices.errors import InputError
from painmon_devices.simulator.cohort import simulate_cohort
from painmon_devices.simulator.protocols import protocol


def mean_rating(participant, visit, label="noxious"):
    events = participant.run("electrical", visit).events
    return np.mean([float(event.columns["rating"]) for event in events if event.label == label])


def test_the_papers_protocol():
    assert protocol("rest") == (360, ())
    for task, labels in {
        "brush": {"brush": 12},
        "electrical": {"noxious": 6, "innocuous": 6},
    }.items():
        duration_s, events = protocol(task)
        assert Counter(event.label for event in events) == labels
        assert set(np.diff([*(event.onset_s for event in events), duration_s])) == {30}
        assert {event.duration_s for event in events} == {5}
    assert protocol("electrical", 1) != protocol("electrical", 2)
    with pytest.raises(InputError, match="rest, brush"):
        protocol("thermal")


@pytest.mark.parametrize("seed", range(5))
def test_theatre_is_sparse_after_three_minutes_and_always_holds_pain(seed):
    duration_s, events = protocol("theatre", seed, 60)
    onsets_s = [event.onset_s for event in events]
    assert 180 <= onsets_s[0] < onsets_s[-1] <= duration_s - 30
    assert np.diff(onsets_s).min() > 45
    assert protocol("theatre", seed, 4)[1][0].label == "noxious"


def test_ratings_follow_response_level_questionnaire_and_morphine():
    cohort = simulate_cohort(patients=30)
    ratings = np.array([mean_rating(participant, 1) for participant in cohort])
    assert np.corrcoef(ratings, [p.patient.response_um for p in cohort])[0, 1] > 0.5
    assert np.corrcoef(ratings, [float(p.columns["psq"]) for p in cohort])[0, 1] > 0.15
    assert mean_rating(cohort[0], 1, "innocuous") < ratings[0] - 1
    assert {p.columns["MORPHINE"] for p in cohort} == {"V2", "V3"}
    relief = []
    for participant in cohort[:8]:
        drug, placebo = (int(participant.columns[name][1:]) for name in ("MORPHINE", "PLACEBO"))
        relief.append(mean_rating(participant, placebo) - mean_rating(participant, drug))
    assert np.mean(relief) > 1


def test_responses_are_stable_between_visits_and_fall_under_morphine():
    cohort = simulate_cohort(patients=100, visits=4)
    first, second = ([p.at_visit(visit).response_um for p in cohort] for visit in (1, 2))
    assert 0.8 < np.corrcoef(first, second)[0, 1] < 0.995
    drugged = [p.at_visit(p.morphine_visit).response_um for p in cohort]
    assert 0.45 < np.mean(drugged) / np.mean(first) < 0.7


def test_a_single_visit_has_no_drug_and_null_has_no_group_difference():
    cohort = simulate_cohort("null", patients=4, visits=1)
    assert not any("MORPHINE" in participant.columns for participant in cohort)
    assert {participant.patient.right_activity for participant in cohort} == {1}
