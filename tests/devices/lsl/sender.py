"""A device in a process of its own, which can be killed, frozen and made to misbehave.

It shares no code with painmon's outlets. Use it as `with Sender(recording) as sender:`.
"""

import pickle
import subprocess
import sys
import threading
import time
from subprocess import PIPE

import numpy as np
import psutil
import pylsl


class Sender:
    """Sends a recording once it has a listener, then stays open and silent.

    `stamp_s` replaces the recording's times as the stamps, `declared_hz` is the rate it claims,
    and `burst_s` holds samples back to send them together, all stamped with the end of the burst.
    """

    def __init__(
        self,
        recording,
        *,
        name="device",
        source_id="serial-1",
        speed=1.0,
        declared_hz=None,
        stamp_s=None,
        burst_s=0.0,
        described=True,
    ):
        time_s = recording.time_s
        if burst_s:
            time_s = (np.floor(time_s / burst_s) + 1) * burst_s
        plan = {
            "header": (name, "NIRS", recording.values[0].size),
            "rate_hz": declared_hz or recording.info.rate_hz,
            "source_id": source_id,
            "desc": xdf_desc(recording.info.probe) if described else [],
            # Column order as a TechEn has it: every pair at one wavelength, then at the other.
            "rows": recording.values.transpose(0, 2, 1).reshape(len(time_s), -1),
            "due_s": time_s / speed,
            "stamp_s": time_s if stamp_s is None else stamp_s,
        }
        self._process = subprocess.Popen([sys.executable, __file__], stdin=PIPE, stdout=PIPE)
        self._tell(plan)

    def wait(self):
        """Return once its streams exist."""
        assert self._process.stdout.readline()

    def mark(self, label, at_s=None):
        """Send a marker, text or bytes, stamped `at_s` or else with the latest sample."""
        self._tell((label, at_s))

    def freeze(self):
        psutil.Process(self._process.pid).suspend()

    def thaw(self):
        psutil.Process(self._process.pid).resume()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._process.stdin.close()
        self._process.stdout.close()

    def _tell(self, message):
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()


def xdf_desc(probe):
    """A probe's description as nested (tag, content) pairs."""
    channels = [
        [("type", "Intensity"), ("source", f"S{p.source}"), ("detector", f"D{p.detector}"), nm]
        for nm in [("wavelen", nm) for nm in probe.wavelengths_nm]
        for p in probe.pairs
    ]
    points = {(f"S{p.source}", "Source"): p.source_mm for p in probe.pairs}
    points |= {(f"D{p.detector}", "Detector"): p.detector_mm for p in probe.pairs}
    optodes = [
        [("label", label), ("function", kind), ("location", list(zip("XYZ", mm, strict=True)))]
        for (label, kind), mm in points.items()
    ]
    return [
        ("channels", [("channel", channel) for channel in channels]),
        ("optodes", [("optode", optode) for optode in optodes]),
    ]


def _describe(node, desc):
    for tag, content in desc:
        if isinstance(content, list):
            _describe(node.append_child(tag), content)
        else:
            node.append_child_value(tag, str(content))


def _serve(orders):
    plan = pickle.load(orders)
    name, source_id, stamp_s = plan["header"][0], plan["source_id"], plan["stamp_s"]
    markers = pylsl.StreamOutlet(
        pylsl.StreamInfo(f"{name} markers", "Markers", 1, 0, "string", f"{source_id} markers")
    )
    info = pylsl.StreamInfo(*plan["header"], plan["rate_hz"], "double64", source_id)
    _describe(info.desc(), plan["desc"])
    light = pylsl.StreamOutlet(info, max_buffered=3600)
    zero_s, sent = pylsl.local_clock(), 0

    print("ready", flush=True)

    def send_light():
        nonlocal sent
        while not light.have_consumers():
            time.sleep(0.01)
        began_s = time.monotonic()
        while sent < len(stamp_s):
            due = np.searchsorted(plan["due_s"], time.monotonic() - began_s, side="right")
            light.push_chunk(plan["rows"][sent:due], list(zero_s + stamp_s[sent:due]))
            sent = due
            time.sleep(0.01)

    threading.Thread(target=send_light, daemon=True).start()
    while orders.peek(1):  # ends with the test process, whatever becomes of that
        label, at_s = pickle.load(orders)
        markers.wait_for_consumers(30)
        markers.push_sample([label], zero_s + (stamp_s[max(sent - 1, 0)] if at_s is None else at_s))


if __name__ == "__main__":
    _serve(sys.stdin.buffer)
