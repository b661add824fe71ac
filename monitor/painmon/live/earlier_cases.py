"""What the start page offers."""

from contextlib import suppress
from pathlib import Path

from painmon.session.folder import files_of
from painmon_models import model_file
from painmon_models.errors import ModelError


def saved_calibrations(case_code: str) -> list[Path]:
    """The calibrations made in mid-case under this code, the newest first."""
    own = []
    for path in files_of(case_code, model_file.SUFFIX):
        with suppress(ModelError, OSError):
            calibration = model_file.load(path).calibration
            if calibration and str(calibration.case_code).casefold() == case_code.casefold():
                own.append(path)
    return sorted(own, key=lambda path: path.stat().st_mtime_ns, reverse=True)
