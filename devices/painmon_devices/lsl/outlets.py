"""Streams that painmon publishes. Anyone who can reach this computer can read them."""

import uuid
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np
import pylsl

from painmon_devices.lsl.config import configure
from painmon_devices.lsl.description import fill
from painmon_devices.lsl.discovery import buffer_length, light_buffer
from painmon_devices.lsl.layout import describe_light
from painmon_devices.lsl.marker_streams import MARKER_BUFFER
from painmon_devices.recording import SignalInfo


def device_outlets(
    name: str, source_id: str, info: SignalInfo
) -> tuple[pylsl.StreamOutlet, pylsl.StreamOutlet]:
    """Light, in double precision and described in the XDF convention, and its text markers."""
    ours = _provenance(info.simulated, info.replayed) | {"light_id": uuid.uuid4().hex}
    # Markers first, so that whoever finds the light has found them.
    header = (f"{name} markers", "Markers", 1, 0.0, "string", f"{source_id}-markers")
    markers = _outlet(header, {"painmon": ours}, MARKER_BUFFER)
    columns, desc = 2 * len(info.probe.pairs), describe_light(info)
    desc["painmon"] |= ours
    header = (name, "NIRS", columns, info.rate_hz, "double64", source_id)
    return _outlet(header, desc, light_buffer(columns)), markers


class NumberOutlet:
    """Labelled numbers, such as readings, for LabRecorder and the like."""

    def __init__(
        self,
        name: str,
        type: str,
        labels: Sequence[str],
        rate_hz: float,
        source_id: str,
        *,
        simulated: bool = False,
        replayed: bool = False,
    ) -> None:
        desc = {
            "channels": {"channel": [{"label": label} for label in labels]},
            "painmon": _provenance(simulated, replayed),
        }
        header = (name, type, len(labels), rate_hz, "double64", source_id)
        self._outlet = _outlet(header, desc, MARKER_BUFFER)

    def push(self, values: Sequence[float | None]) -> None:
        """Send one sample, stamped now. None goes as NaN."""
        self._outlet.push_sample(np.array(values, dtype=np.float64))


def _provenance(simulated: bool, replayed: bool) -> dict[str, str]:
    return {"simulated": str(simulated).lower(), "replayed": str(replayed).lower()}


def _outlet(
    header: tuple[str, str, int, float, str, str], desc: Mapping[str, object], samples: int
) -> pylsl.StreamOutlet:
    configure()
    stream = pylsl.StreamInfo(*header)
    _copy(fill(Element("desc"), desc), stream.desc())
    return pylsl.StreamOutlet(stream, max_buffered=buffer_length(samples, stream.nominal_srate()))


def _copy(source: Element, target: pylsl.info.XMLElement) -> None:
    for child in source:
        if child.text is None:
            _copy(child, target.append_child(child.tag))
        else:
            target.append_child_value(child.tag, child.text)
