"""A simulated patient whose device sends over real LSL, as fast as a test asks."""

import pylsl

from painmon_devices.lsl.outlets import device_outlets
from painmon_devices.recording import Event
from painmon_devices.simulator import Simulator, make_patient


class Bedside:
    def __init__(self, name="theatre-1", events=(), rate_hz=10.0):
        self.patient = Simulator(make_patient("demo", responder=True), events, rate_hz=rate_hz)
        self.light, self._markers = device_outlets(name, name, self.patient.info)
        self._zero_s = pylsl.local_clock()

    def send(self, seconds):
        self.push(self.patient.read(round(seconds * self.patient.info.rate_hz)))

    def push(self, chunk):
        values = chunk.values.reshape(len(chunk.time_s), -1)
        self.light.push_chunk(values, (self._zero_s + chunk.time_s).tolist())

    def stimulate(self, label, marker=False):
        self.patient.add(Event(self.patient.time_s, label, 5.0))
        if marker:
            self._markers.push_sample([label], self._zero_s + self.patient.time_s)

    def unplug(self):
        self.light = self._markers = None
