"""One patient's session and calibration never pass for another's."""

from dataclasses import replace

import pytest

from painmon.engine.engine import score
from painmon.live.case_settings import CaseSettings
from painmon.live.plan import make_plan
from painmon.live.resume import join
from painmon.session.reader import Session
from painmon_devices.errors import InputError
from painmon_devices.lsl.items import Connected, Identity
from painmon_devices.probe import Montage
from painmon_devices.simulator import Simulator, simulate
from painmon_models import model_file
from tests.live.bedside import PATIENT, Bedside, armed_model


def test_an_ended_case_resumes_only_by_its_code_and_says_so(tmp_path, caplog):
    with Bedside(tmp_path, armed=True) as bed:
        assert bed.run(2).caption == ""
    with pytest.raises(InputError, match="has ended"):
        make_plan(CaseSettings(session=bed.path))
    with Bedside(tmp_path, case_code="demo") as bed:
        bed.offset_s = 10
        assert bed.run(1).caption.startswith("Resuming case DEMO, which ended")
        assert bed.run(60).caption == ""
    assert "Resuming case DEMO" in caplog.text


def test_another_session_under_a_blinded_code_is_blinded_too(tmp_path, caplog):
    with Bedside(tmp_path, session=None, case_code="P1", blinded=True) as bed:
        first = bed.run(1).session
    assert make_plan(CaseSettings("p1")).settings.blinded
    assert f"--session {first}" in caplog.text
    assert not make_plan(CaseSettings("P")).settings.blinded


@pytest.mark.parametrize("code", [None, "P2"])
def test_a_calibration_with_no_code_scores_files_but_monitors_nobody(tmp_path, code):
    model = model_file.load(path := armed_model(tmp_path))
    untied = model.calibration.model_copy(update={"case_code": None})
    path.write_bytes(model_file.to_bytes(model.model_copy(update={"calibration": untied})))
    with pytest.raises(InputError, match="no case code"):
        make_plan(CaseSettings(code, model=path))
    recording = simulate(PATIENT, 40)
    montage = Montage(probe := recording.info.probe, tuple(range(len(probe.pairs))))
    last = score(recording, model_file.load(path), montage)[-1]
    assert (last.armed, last.limit >= model.threshold, last.status) == (True, True, "ok")


def elsewhere(probe):
    """The same names and shape, over the motor cortex."""

    def up(point):
        return point[0], point[1] - 60, point[2] + 70

    pairs = (
        replace(p, source_mm=up(p.source_mm), detector_mm=up(p.detector_mm)) for p in probe.pairs
    )
    return replace(probe, pairs=tuple(pairs))


@pytest.mark.parametrize(
    ("change", "channels"),
    [
        (elsewhere, "all"),
        (lambda probe: replace(probe, wavelengths_nm=(760, 850)), "all"),
        (lambda probe: probe, "S1,S2"),
    ],
)
def test_a_calibration_monitors_only_its_own_channels(tmp_path, change, channels):
    path, info = tmp_path / "case.painmon", Simulator(PATIENT).info
    settings = CaseSettings("DEMO", model=armed_model(tmp_path), channels=channels, session=path)
    stream = Connected(Identity("device", "1", "here"), replace(info, probe=change(info.probe)))
    with pytest.raises(InputError, match="calibrated on other channels"):
        join(make_plan(settings), stream, print, 0)
    assert not path.exists()
    assert join(make_plan(replace(settings, model=None)), stream, print, 0).close()
    with pytest.raises(InputError, match="calibrated on other channels"):
        make_plan(settings)
    assert len(Session(path).models) == 1
