"""Retake the README's picture from the running demo: python -m tests.display.screenshot

It takes about two minutes. Without a sound device, the picture shows that technical alert.
"""

import time

from PySide6.QtWidgets import QApplication

from painmon.display.flow import Flow
from painmon.display.kit import theme
from painmon.live.demo import Demo
from tests.conftest import TESTS

PICTURE = TESTS.parent / "docs" / "images" / "monitor.png"


def is_worth_taking(screen, snapshot):
    """The incision's response is at its height, and its alert is lit."""
    incised = any(event.label == "incision" for event in snapshot.events)
    return (
        incised
        and screen.alerts.pain.shown.lit
        and snapshot.trend.peak(snapshot.time_s)[1] in (1, 2, 3)
    )


if __name__ == "__main__":
    theme.install(app := QApplication([]))
    flow, demo = Flow(), Demo()
    flow.window.resize(1600, 900)
    flow.window.show()
    flow.open_case(lambda: demo)
    while not is_worth_taking(flow.window.current, demo.snapshot()):
        assert demo.snapshot().time_s < 240, "The demo raised no alert after its incision."
        app.processEvents()
        time.sleep(0.02)
    picture = flow.window.grab().toImage()
    picture.save(str(PICTURE), quality=0)
    flow.window.close_unasked()
    flow.close()
