from types import SimpleNamespace

import pytest

from tests.session import cases


@pytest.fixture(scope="session")
def eventful(tmp_path_factory):
    """A finished session, which no test may alter, with what was put into it."""
    path = tmp_path_factory.mktemp("eventful") / f"{cases.CODE}.painmon"
    recording, records = cases.record_eventful(path)
    return SimpleNamespace(path=path, recording=recording, records=records)


@pytest.fixture
def info(eventful):
    return eventful.recording.info


@pytest.fixture
def path(tmp_path):
    """A free name, with characters that mean something in a URI."""
    return tmp_path / "theatre #2 é" / "case 100%.painmon"
