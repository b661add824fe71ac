"""A process to kill: it adds a numbered second to a session, and prints its number, for ever."""

import sys
import time
from itertools import count
from pathlib import Path

import numpy as np

from painmon.engine.reading import Reading, Status
from painmon.session import recorder
from painmon.session.reader import Session
from painmon.session.records import Shown
from painmon.session.writer import Writer
from painmon_devices.recording import Chunk


def second(number, info):
    """Ten samples that all hold `number`, and their reading."""
    values = np.full((10, len(info.probe.pairs), 2), number, np.float32)
    reading = Reading(number + 1, None, Status.BASELINE)
    return Chunk(number + np.arange(10) / 10, values), Shown(reading)


if __name__ == "__main__":
    path, recorder.COMMIT_S = Path(sys.argv[1]), float(sys.argv[2])
    stored = Session(path)
    recording = recorder.Recorder(Writer.resume(path, stored.info))
    for number in count(stored.tally.samples // 10):
        recording.add(*second(number, stored.info))
        print(number, flush=True)
        time.sleep(0.005)
