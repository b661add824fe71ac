"""The start page's list of streams, and why one is missing or cannot be used."""

from PySide6.QtCore import QTimer, Signal

from painmon.display.kit.controls import Picker
from painmon.display.kit.words import DOT, sentence
from painmon.display.refusals import plain
from painmon.live.theatre import Theatre
from painmon_devices.lsl.config import own_settings_file
from painmon_devices.lsl.discovery import Finder, Found
from painmon_devices.lsl.peers import PORTS

_SEARCHING = "Searching for streams.\nCheck that the device is sending over LSL."
_ELSEWHERE = "If it has a computer of its own, add that under Computers."


class StreamList(Picker[Found]):
    """Searches until it is stopped."""

    updated = Signal()

    def __init__(self, theatre: Theatre) -> None:
        super().__init__("Streams", lambda found: found.identity)
        self._finder: Finder | None = Finder(theatre.profile, theatre.hosts)
        self._empty_words = _SEARCHING if theatre.hosts else f"{_SEARCHING} {_ELSEWHERE}"
        self._had_stream = False
        self._devices: list[Found] = []
        self._search_problem = ""
        self._timer = QTimer(self, interval=250)
        self._timer.timeout.connect(self._list)
        self._timer.start()
        self.itemSelectionChanged.connect(self.updated)
        self._list()

    @property
    def problem(self) -> str:
        """Why the chosen stream, or else a device's, cannot be used; or why some may be missing."""
        for found in [self.value] if self.value else self._devices:
            if found.problem:
                return f"{found.description.name} cannot be used: {plain(found.problem)}"
        return self._search_problem

    def stop(self) -> None:
        self._timer.stop()
        self._finder = None  # which ends its search

    def _list(self) -> None:
        if self._finder is None:
            return
        streams = [found for found in self._finder.streams() if not found.description.is_markers]
        self.fill([(_stream_words(found), found) for found in streams], self._empty_words)
        self._devices = devices = [
            found for found in streams if found.description.is_light or found.info
        ]
        # Of two, or once the chosen one has gone, the one that is listed may be another patient's.
        if self._finder.settled and not self._had_stream:
            if len(devices) == 1 and not self.value:
                self.setCurrentRow(streams.index(devices[0]))
            self._had_stream = bool(devices)
        self._search_problem = _search_words(self._finder)
        self.updated.emit()


def _stream_words(found: Found) -> str:
    info, host = found.info, found.description.host
    if info is None:
        return f"{found.description.name}\n{DOT.join(('Cannot be used', host))}"
    kind = "Simulation" if info.simulated else "Replay" if info.replayed else ""
    facts = (f"{len(info.probe.pairs)} pairs", f"{info.rate_hz:.3g} Hz", kind, host)
    return f"{found.description.name}\n{DOT.join(filter(None, facts))}"


def _search_words(finder: Finder) -> str:
    if finder.ignored:
        return (
            f"This computer has LSL settings of its own, in {own_settings_file()}. "
            f"List {', '.join(finder.ignored)} there."
        )
    problems = [sentence(peer.problem) for peer in finder.peers if peer.problem]
    if silent := [peer.host for peer in finder.peers if finder.settled and peer.is_silent]:
        problems.append(
            f"No stream answers from {', '.join(silent)}. Check that it is sending, and that its "
            f"firewall lets in UDP and TCP ports {PORTS[0]} to {PORTS[-1]}."
        )
    return " ".join(problems)
