"""Record, seek in, report and export a 12 h case: python -m tests.benchmarks.bench_session"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from painmon.engine.engine import Engine
from painmon.engine.marks import Mark
from painmon.session.reader import Session
from painmon.session.recorder import Recorder
from painmon.session.records import ChannelQuality, Shown
from painmon_devices.recording import Chunk
from painmon_devices.simulator import Simulator, make_patient
from painmon_devices.simulator.protocols import theatre_events
from tests.session import cases

HOURS = 12


def record(path):
    """Record the real engine's readings through a real recorder, much faster than live."""
    simulator = Simulator(make_patient("demo", responder=True), theatre_events(0))
    writer = cases.start(path, simulator.info)
    engine = Engine(writer.session.models[0], writer.session.case.montage)
    recorder, process, rss_mb = Recorder(writer), psutil.Process(), []
    for minute in range(HOURS * 60):
        chunk = simulator.read(round(60 * simulator.info.rate_hz))
        chunk = Chunk(chunk.time_s, chunk.values.astype(np.float32), chunk.time_s)
        shown = [Shown(each) for each in engine.step(chunk)]
        if minute % 10 == 9:  # A report replays the case as far as its last noxious event.
            recorder.add(engine.apply(Mark(60.0 * minute, "incision", key=minute)))
        view, faults = engine.view(), ("",) * len(engine.montage.used)
        states = [
            ChannelQuality(s.reading.time_s, view.grade, view.coupling, faults) for s in shown
        ]
        recorder.add(chunk, *shown, *states[::5])
        time.sleep(0.01)
        if minute % 60 == 59:
            rss_mb.append(process.memory_info().rss / 1e6)
    assert recorder.close()
    print(f"memory growth after the first hour  {rss_mb[-1] - rss_mb[0]:7.1f} MB  (target 20)")
    print(f"file size per hour                  {path.stat().st_size / HOURS / 1e6:7.1f} MB")


def seek(path):
    session, worst_s = Session(path), 0.0
    for time_s in np.random.default_rng(0).uniform(20, session.duration_s, 100):
        start_s = time.perf_counter()
        assert list(session.chunks(time_s - 20, time_s))
        assert session.shown(time_s - 20, time_s)
        worst_s = max(worst_s, time.perf_counter() - start_s)
    print(f"slowest of 100 reads of 20 s        {worst_s * 1e3:7.1f} ms  (target 200)")


def run(command, path, name):
    start_s = time.perf_counter()
    words = [sys.executable, "-m", "painmon", command, path, "--out", path.with_name(name)]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    print(f"{f'{command} --out {name}':35} {time.perf_counter() - start_s:7.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        session_path = Path(folder, "case.painmon")
        record(session_path)
        seek(session_path)
        run("report", session_path, "case.html")
        for out in ("case.csv", "case.snirf", "bids"):
            run("export", session_path, out)
