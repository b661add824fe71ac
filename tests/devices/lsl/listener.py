"""An acquisition that keeps what it receives, and recordings whose every value differs."""

import time

import numpy as np

from painmon_devices.columns import probe_of
from painmon_devices.lsl.acquisition import Acquisition
from painmon_devices.lsl.items import Failed, Samples, StreamNotice
from painmon_devices.profiles import load_profile
from painmon_devices.recording import Recording, SignalInfo

PROBE = probe_of(load_profile("cw7-forehead"))


def counting(duration_s, rate_hz=25.0, probe=PROBE, first=1.0):
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    values = first + np.arange(len(time_s) * len(probe.pairs) * 2) / 7
    return Recording(SignalInfo(probe, rate_hz), time_s, values.reshape(len(time_s), -1, 2))


class Listener:
    def __init__(self, *arguments, **options):
        self.acquisition = Acquisition(*arguments, **options)
        self.items = []
        self.count = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.acquisition.stop()

    def until(self, condition):
        deadline_s = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline_s, self.of(StreamNotice)
            assert not self.of(Failed), self.of(Failed)
            item = self.acquisition.get(0.05)
            while item:
                self.items.append(item)
                self.count += len(item.chunk.time_s) if isinstance(item, Samples) else 0
                item = self.acquisition.get(0)

    def until_samples(self, count):
        self.until(lambda: self.count >= count)

    def until_notice(self, kind, count=1):
        self.until(lambda: len(self.notices(kind)) >= count)
        return self.notices(kind)[count - 1]

    def failure(self):
        self.until(lambda: self.of(Failed))
        return self.of(Failed)[0].error

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    def notices(self, kind):
        return [notice for notice in self.of(StreamNotice) if notice.kind == kind]

    @property
    def time_s(self):
        return np.concatenate([item.chunk.time_s for item in self.of(Samples)])

    @property
    def values(self):
        return np.concatenate([item.chunk.values for item in self.of(Samples)])
