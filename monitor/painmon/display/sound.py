"""Alert tones: three pulses for medium priority and two for low, as in IEC 60601-1-8."""

import logging
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QBuffer, QIODevice, QLoggingCategory, QObject

from painmon.snapshot.alerts import Priority

RATE_HZ = 44_100
_PULSE_S = 0.18
_EDGE_S = 0.025


class _Burst(NamedTuple):
    pitches_hz: tuple[float, ...]
    volume: float
    every_s: float


_BURSTS = {
    Priority.MEDIUM: _Burst((523.3, 659.3, 587.3), 0.8, 6.0),
    Priority.LOW: _Burst((659.3, 523.3), 0.45, 20.0),
}


def tone(priority: Priority) -> bytes:
    """One burst, as 16-bit mono samples. Harmonics let a listener tell where it comes from."""
    burst = _BURSTS[priority]
    time_s = np.arange(int(2 * _PULSE_S * RATE_HZ)) / RATE_HZ
    envelope = np.clip(np.minimum(time_s, _PULSE_S - time_s) / _EDGE_S, 0, 1)
    phase = 2 * np.pi * np.outer(burst.pitches_hz, time_s)
    wave = envelope * np.sum([np.sin(k * phase) / k for k in range(1, 6)], axis=0)
    return bytes((wave * (32767 * burst.volume / np.abs(wave).max())).astype(np.int16).tobytes())


class Speaker(QObject):
    """The default sound device, if there is one and Qt's sound library can be loaded.

    `report` is told whether there is one: at once, and whenever that changes.
    """

    def __init__(self, parent: QObject, report: Callable[[bool], object]) -> None:
        super().__init__(parent)
        self._report = report
        self._present = False
        self._sounding: Priority | None = None
        self._due_at_s = -math.inf
        self._buffer = QBuffer(self)
        QLoggingCategory.setFilterRules("qt.multimedia.*=false")  # It lists its codecs and such.
        try:
            from PySide6.QtMultimedia import QMediaDevices
        except ImportError as error:
            logging.getLogger(__name__).warning("No sound, since Qt cannot load it: %s", error)
            report(False)
            return
        QMediaDevices(self).audioOutputsChanged.connect(self._open)
        self._open()

    def _open(self) -> None:
        from PySide6.QtMultimedia import QAudioFormat, QAudioSink, QMediaDevices

        self._silence()
        device = QMediaDevices.defaultAudioOutput()
        self._present = not device.isNull()
        self._report(self._present)
        if self._present:
            samples = QAudioFormat()
            samples.setSampleRate(RATE_HZ)
            samples.setChannelCount(1)
            samples.setSampleFormat(QAudioFormat.SampleFormat.Int16)
            self._sink = QAudioSink(device, samples, self)

    def follow(self, priority: Priority | None, now_s: float) -> None:
        """Keep this priority's tone repeating, or fall silent. Call it on every frame."""
        if priority != self._sounding:
            self._silence()
            self._sounding, self._due_at_s = priority, now_s
        if priority and now_s >= self._due_at_s:
            self._due_at_s = now_s + _BURSTS[priority].every_s
            self.play(priority)

    def play(self, priority: Priority) -> None:
        """Sound one burst."""
        if self._present:
            self._silence()
            self._buffer.close()
            self._buffer.setData(tone(priority))
            self._buffer.open(QIODevice.OpenModeFlag.ReadOnly)
            self._sink.start(self._buffer)

    def _silence(self) -> None:
        if self._present:
            self._sink.reset()
