"""Reading SNIRF: time and memory against length, and speed against MNE on a short run."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import mne
import numpy as np

from painmon_devices.files import read_recording
from painmon_devices.files.snirf_writer import write_snirf
from painmon_devices.probe import Pair, Probe
from painmon_devices.recording import Recording, SignalInfo

RATE_HZ = 25


def write(path, seconds):
    pairs = tuple(Pair(n, n, (n, 0, 0), (n, 30, 0)) for n in range(1, 111))
    values = np.ones((seconds * RATE_HZ, len(pairs), 2), np.float32)
    info = SignalInfo(Probe(pairs, (690, 830)), RATE_HZ)
    write_snirf(path, Recording(info, np.arange(len(values)) / RATE_HZ, values))
    return values.nbytes


def cpu_s(read):
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        read()
        times_s.append(time.process_time() - start_s)
    return min(times_s)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.snirf")
        write(path, 600)
        ours_s = cpu_s(lambda: read_recording(path))
        mne_s = cpu_s(lambda: mne.io.read_raw_snirf(path, preload=True, verbose="error"))
        print(f"10 min x 220 columns: {ours_s * 1e3:.0f} ms; MNE {mne_s * 1e3:.0f} ms")
        for hours in (1, 12):
            size = write(path, hours * 3600)
            per_hour_s = cpu_s(lambda: read_recording(path)) / hours
            tracemalloc.start()
            read_recording(path)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{hours} h x 220 columns: {per_hour_s:.2f} s an hour (target: no rise), "
                f"peak memory {peak / size:.2f} x the samples (target: under 1.25)"
            )


if __name__ == "__main__":
    main()
