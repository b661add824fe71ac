"""The monitoring page, for a live case and a replay."""

import math
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from painmon.display.kit.controls import Choice, column, row, shortcut, sized
from painmon.display.widgets.tiles import Face, NumberTile, PulseTile, QualityTile, face_of
from painmon.display.widgets.transport import Transport
from painmon.display.widgets.trend_plot import Stretch, TrendPlot
from painmon.snapshot.snapshot import Snapshot

_SPANS_S = {"5 min": 300, "15 min": 900, "1 h": 3600, "4 h": 14400, "Whole case": math.inf}
_TILE_WIDTH = 400


class MonitorPage(QWidget):
    """The number beside its trend, above the event buttons or a replay's controls."""

    def __init__(self, controls: QWidget) -> None:
        super().__init__()
        self._controls = controls
        self.number, self.trend = NumberTile("Pain probability"), TrendPlot("Trend")
        self.other_number, self.other_trend = NumberTile("Other model"), TrendPlot("Other trend")
        self._quality, self._pulse = QualityTile("Signal quality"), PulseTile("Pulse")
        self._span = Choice(_SPANS_S, _SPANS_S["5 min"])
        shortcut(self, "T", self._span.advance)
        small = row((sized(self._quality, height=96), 6), (sized(self._pulse, height=96), 5))
        numbers = column((sized(self.number, _TILE_WIDTH), 1), (self.other_number, 1), small)
        trends = column((self.trend, 1), (self.other_trend, 1), self._span)
        self.setLayout(column((row(numbers, (trends, 1)), 1), controls))

    def present(self, snapshot: Snapshot) -> None:
        """Draw the snapshot."""
        face, stretch = face_of(snapshot), _stretch(snapshot, self._span.value)
        other = snapshot.playback and snapshot.playback.comparison
        self.other_number.setVisible(other is not None)
        self.other_trend.setVisible(other is not None)
        if other:
            model = other.model
            face = face._replace(title=f"{face.title} AS RECORDED")
            unarmed = "" if model.armed else model.arming_reason
            title = f"OTHER MODEL ({model.recipe.name})"
            reading, peak = other.reading, other.trend.peak(other.reading.time_s)
            self.other_number.present(
                Face(title, reading, reading.reason, peak, model.threshold, unarmed)
            )
            self.other_trend.present(
                replace(stretch, trend=other.trend, limit=model.threshold, armed=model.armed)
            )
        self.number.present(face)
        self.trend.present(stretch)
        self._quality.present(snapshot.reading)
        self._pulse.present(snapshot.reading)
        if snapshot.playback and isinstance(self._controls, Transport):
            self._controls.present(snapshot.playback, _stretch(snapshot, math.inf))


def _stretch(snapshot: Snapshot, span_s: float) -> Stretch:
    """A live trend ends at the present. A replay's is centred on it, to show what comes next."""
    now_s, cursor_s = math.floor(snapshot.time_s), None
    if snapshot.playback:
        whole_s, cursor_s = max(snapshot.playback.duration_s, 1), now_s
        span_s = min(span_s, whole_s)
        end_s = min(max(now_s + span_s / 2, span_s), whole_s)
    else:
        span_s = max(now_s, _SPANS_S["5 min"]) if span_s == math.inf else span_s
        end_s = max(now_s, span_s)
    return Stretch(
        snapshot.trend,
        snapshot.trend.last_s,
        end_s - span_s,
        end_s,
        snapshot.limit,
        snapshot.model.armed,
        snapshot.events,
        snapshot.blinded,
        cursor_s,
    )
