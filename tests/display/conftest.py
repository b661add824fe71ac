import pytest

from painmon.display.flow import Flow
from painmon.display.kit import theme
from tests.display.bedside import Bedside
from tests.display.user import User


@pytest.fixture(scope="session")
def themed(qapp):
    theme.install(qapp)


@pytest.fixture
def flow(themed, qtbot):
    flow = Flow()
    yield flow
    flow.window.close_unasked()
    flow.close()
    flow.window.deleteLater()


@pytest.fixture
def user(qtbot, flow):
    return User(qtbot, flow.window)


@pytest.fixture
def bedside():
    bedside = Bedside()
    yield bedside
    bedside.unplug()
