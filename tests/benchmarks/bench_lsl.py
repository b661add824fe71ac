"""Acquisition from a sender in another process: latency, CPU, and 12 h at top speed."""

import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pylsl

from painmon_devices.lsl.acquisition import Acquisition
from painmon_devices.lsl.items import Failed, Samples

NAME = "bench-lsl"


@contextmanager
def arrivals(speed):
    """Yield the samples of the simulator, streamed at this speed."""
    command = [sys.executable, "-m", "painmon", "stream", "--name", NAME, "--speed", str(speed)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as sender:
        acquisition = Acquisition(NAME)

        def samples():
            while True:
                item = acquisition.get(60)
                assert item is not None
                assert not isinstance(item, Failed), item
                if isinstance(item, Samples):
                    yield item.chunk

        try:
            yield samples()
        finally:
            acquisition.stop()
            sender.kill()


def real_time(duration_s=20):
    with arrivals(1) as chunks:
        next(chunks)
        began_s, cpu_s, delays_s = time.monotonic(), time.process_time(), []
        for chunk in chunks:
            delays_s.append(pylsl.local_clock() - chunk.stamp_s[-1])
            if chunk.time_s[-1] > duration_s:
                break
        load = (time.process_time() - cpu_s) / (time.monotonic() - began_s)
    median_ms, worst_ms = 1e3 * np.percentile(delays_s, [50, 99])
    print(f"Stamp to consumer: median {median_ms:.1f} ms, p99 {worst_ms:.1f} ms (100 to screen)")
    print(f"CPU at 25 Hz: {load:.1%} of a core (15% for the whole monitor)")


def top_speed(hours=12):
    with arrivals("inf") as chunks:
        count = len(next(chunks).time_s)
        began_s, cpu_s = time.monotonic(), time.process_time()
        for chunk in chunks:
            count += len(chunk.time_s)
            if chunk.time_s[-1] > hours * 3600:
                break
        wall_s, cpu_s = time.monotonic() - began_s, time.process_time() - cpu_s
    lost = round(chunk.time_s[-1] * 25) + 1 - count
    print(f"{hours} h in {wall_s:.0f} s, using {cpu_s:.1f} s of CPU: {lost} samples lost (0)")


if __name__ == "__main__":
    real_time()
    top_speed()
