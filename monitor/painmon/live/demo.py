"""The demo: a simulated patient, through real LSL, into an ordinary live case."""

import atexit
import secrets
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from painmon.engine.marks import Mark
from painmon.engine.warm_up import warm_up
from painmon.live import demo_script
from painmon.live.case import Case, Listener
from painmon.live.commands import Touch
from painmon.live.runner import LiveCase
from painmon.live.settings import CaseSettings
from painmon.output.gate import write_model
from painmon.snapshot.snapshot import Snapshot
from painmon_devices.lsl.player import Player

_CHUNK = 250


class Demo(LiveCase):
    """Its session is in a scratch folder that lasts, for replay and report, until painmon exits."""

    def __init__(self, attended: bool = True, listen: Listener = lambda _: None) -> None:
        warm_up()
        scratch = tempfile.TemporaryDirectory(prefix="painmon-demo-", ignore_cleanup_errors=True)
        atexit.register(scratch.cleanup)
        model, session = Path(scratch.name, "demo.painmodel"), Path(scratch.name, "demo.painmon")
        write_model(model, demo_script.calibrated_model())
        self._scenes = demo_script.scenes()
        self._next, self._caption = next(self._scenes), ""
        name, patient = f"painmon-demo-{secrets.token_hex(3)}", demo_script.theatre()
        light = patient.chunks(_CHUNK)
        player = Player(name, patient.info, light, burst_s=demo_script.BASELINE_S, source_id=name)
        self._stop_sending = threading.Event()
        self._sender = threading.Thread(target=player.run, args=[self._stop_sending], daemon=True)
        self._sender.start()
        settings = CaseSettings(demo_script.CASE_CODE, name, model=model, session=session)
        super().__init__(replace(settings, attended=attended), listen)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._stop_sending.set()
            self._sender.join()

    def _present(self, case: Case) -> Snapshot:
        while (scene := self._next).time_s <= case.time_s:
            if scene.event:
                case.obey(Touch.ACKNOWLEDGE)  # for a visitor who only watches
                case.obey(Mark(scene.time_s, scene.event, withhold_s=scene.withhold_s))
            self._next, self._caption = next(self._scenes), scene.caption
        return replace(case.snapshot(), caption=self._caption)
