"""Small files in each format, written without painmon's own writers.

All hold one recording: 20 s at 10 Hz, two long pairs and a short one, one event at 5 s.
"""

import struct

import h5py
import numpy as np
from scipy.io import savemat

RATE_HZ = 10.0
TIME_S = np.arange(200) / RATE_HZ
SOURCES = np.array([[0.0, 80, 0]])
DETECTORS = np.array([[-30.0, 80, 0], [30, 80, 0], [0, 72, 0]])
ROWS = [(1, detector, colour) for colour in (1, 2) for detector in (1, 2, 3)]
"""The source, detector and wavelength number of each column."""
LIGHT = np.random.default_rng(0).uniform(1, 2, (len(TIME_S), len(ROWS)))
VALUES = np.stack([LIGHT[:, :3], LIGHT[:, 3:]], axis=-1)


def summary(recording):
    """What every reader must agree on, but for the values."""
    probe = recording.info.probe
    return (
        round(recording.info.rate_hz, 3),
        probe.wavelengths_nm,
        {pair.name: round(pair.distance_mm, 2) for pair in probe.pairs},
        [(event.label, round(event.onset_s, 3)) for event in recording.events],
    )


SUMMARY = (10, (690, 830), {"S1_D1": 30, "S1_D2": 30, "S1_D3": 8}, [("noxious", 5)])


def make_snirf(path, changes=(), rows=ROWS, root="nirs"):
    """`changes` replace datasets, or remove them with None."""
    content = {
        "metaDataTags/LengthUnit": "mm",
        "metaDataTags/TimeUnit": "s",
        "probe/wavelengths": [690.0, 830.0],
        "probe/sourcePos3D": SOURCES,
        "probe/detectorPos3D": DETECTORS,
        "data1/time": TIME_S,
        "data1/dataTimeSeries": LIGHT,
        "stim1/name": "noxious",
        "stim1/data": [[5.0, 2.0, 1.0]],
    }
    for number, row in enumerate(rows, 1):
        fields = zip(("sourceIndex", "detectorIndex", "wavelengthIndex"), row, strict=True)
        content |= {f"data1/measurementList{number}/{name}": value for name, value in fields}
        content[f"data1/measurementList{number}/dataType"] = 1
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["formatVersion"] = "1.0"
        for name, value in (content | dict(changes)).items():
            if value is not None:
                file[f"{root}/{name}"] = value
    return path


def each_column(name, values):
    """Changes that set one field of every measurement list."""
    values = values if isinstance(values, list) else [values] * len(ROWS)
    return {f"data1/measurementList{n}/{name}": value for n, value in enumerate(values, 1)}


def make_nirs(path, changes=(), probe_changes=()):
    probe = {
        "Lambda": [690, 830],
        "SrcPos": SOURCES,
        "DetPos": DETECTORS,
        "MeasList": [(source, detector, 1, colour) for source, detector, colour in ROWS],
        "SpatialUnit": "mm",
    }
    content = {
        "SD": {k: v for k, v in (probe | dict(probe_changes)).items() if v is not None},
        "d": LIGHT,
        "t": TIME_S[:, None],
        "s": (TIME_S[:, None] == 5).astype(float),
        "CondNames": np.array(["noxious"], object),
    }
    kept = {name: value for name, value in (content | dict(changes)).items() if value is not None}
    savemat(path, kept, appendmat=False)
    return path


def xdf_description():
    channels = "".join(
        f"<channel><type>Intensity</type><source>S{s}</source><detector>D{d}</detector>"
        f"<wavelen>{(690, 830)[colour - 1]}</wavelen></channel>"
        for s, d, colour in ROWS
    )
    optodes = "".join(
        f"<optode><label>{kind[0]}{n}</label><function>{kind}</function>"
        f"<location><X>{x}</X><Y>{y}</Y><Z>{z}</Z></location></optode>"
        for kind, points in (("Source", SOURCES), ("Detector", DETECTORS))
        for n, (x, y, z) in enumerate(points, 1)
    )
    return f"<channels>{channels}</channels><optodes>{optodes}</optodes>"


def light_stream(stamps_s=1000 + TIME_S, light=LIGHT, desc=None):
    return xdf_stream("light", "NIRS", RATE_HZ, zip(stamps_s, light, strict=True), desc)


def xdf_stream(name, kind, rate_hz, samples, desc=""):
    """`samples` are (stamp, row of text or of numbers)."""
    samples = list(samples)
    is_text = bool(not samples or isinstance(samples[0][1][0], str))
    fields = {
        "name": name,
        "type": kind,
        "channel_count": len(samples[0][1]) if samples else 1,
        "nominal_srate": rate_hz,
        "channel_format": "string" if is_text else "double64",
        "desc": xdf_description() if desc is None else desc,
    }

    def packed(row):
        if is_text:
            return b"".join(struct.pack("<BI", 4, len(t.encode())) + t.encode() for t in row)
        return np.asarray(row, float).tobytes()

    header = "".join(f"<{tag}>{text}</{tag}>" for tag, text in fields.items())
    return header, [struct.pack("<Bd", 8, stamp_s) + packed(row) for stamp_s, row in samples]


def make_xdf(path, stamps_s=1000 + TIME_S, markers=((1005.0, "noxious"),), desc=None, mirrors=1):
    rows = [(stamp_s, [text]) for stamp_s, text in markers]
    marks = [xdf_stream(f"marks{n}", "Markers", 0, rows) for n in range(mirrors)]
    return write_xdf(path, [light_stream(stamps_s, desc=desc), *marks])


def write_xdf(path, streams, per_chunk=10**6):
    data = b"XDF:" + _chunk(1, b"<info><version>1.0</version></info>")
    for number, (header, samples) in enumerate(streams, 1):
        data += _chunk(2, struct.pack("<I", number) + f"<info>{header}</info>".encode())
        for first in range(0, len(samples), per_chunk):
            some = samples[first : first + per_chunk]
            data += _chunk(3, struct.pack("<IBI", number, 4, len(some)) + b"".join(some))
        data += _chunk(4, struct.pack("<Idd", number, 1000.0, 0.0))
    for number in range(1, len(streams) + 1):
        data += _chunk(6, struct.pack("<I", number) + b"<info></info>")
    path.write_bytes(data)
    return path


def _chunk(tag, body):
    return struct.pack("<BIH", 4, len(body) + 2, tag) + body


def make_fif(path, kinds=("fnirs_cw_amplitude",) * 2, colours=(690, 830), values=LIGHT):
    import mne

    names = [f"S{s}_D{d} {colours[colour - 1]}" for s, d, colour in ROWS]
    info = mne.create_info(names, RATE_HZ, [kinds[colour - 1] for _, _, colour in ROWS])
    for channel, (s, d, colour) in zip(info["chs"], ROWS, strict=True):
        metres = np.concatenate([SOURCES[s - 1], DETECTORS[d - 1]]) / 1000
        channel["loc"][3:10] = [*metres, (690, 830)[colour - 1]]
    raw = mne.io.RawArray(values.T, info, first_samp=70, verbose="error")
    raw.set_annotations(mne.Annotations([5, 9], [2, 1], ["noxious", "BAD_motion"]))
    raw.save(path, fmt="double", overwrite=True, verbose="error")
    return path


def make_nirx(folder, version="15.2", stem="run"):
    """A NIRStar folder without .inf, .set or .tpl. Its trigger 6 is at 5 s."""
    folder.mkdir(exist_ok=True)
    header = f"""[GeneralInfo]
Date="Tue, May 27, 2025"
Time="14:13:13.808"
Device="NIRScout 16x24"
NIRStar="{version}"
[ImagingParameters]
Wavelengths="690\t830"
SamplingRate={RATE_HZ}
[Markers]
Events="#
5.00\t6\t50
#"
[DataStructure]
S-D-Key="1-1:1,1-2:2,1-3:3,"
"""
    (folder / f"{stem}.hdr").write_text(header)
    (folder / f"{stem}.evt").write_text("50\t0\t1\t1\t0\n")
    for colour in (0, 1):
        np.savetxt(folder / f"{stem}.wl{colour + 1}", VALUES[..., colour])
    probes = {
        "index_c": [(1, 1), (1, 2), (1, 3)],
        "coords_s3": SOURCES / 10,
        "coords_d3": DETECTORS / 10,
        "coords_c3": (SOURCES + DETECTORS) / 20,
    }
    savemat(folder / f"{stem}_probeInfo.mat", {"probeInfo": {"probes": probes}})
    return folder


def make_hitachi(path, mode, light):
    """`light` is (sample, 2 x pair). Mark 1 is at 5 s."""
    names = [f"CH{n // 2 + 1}({(698.1, 828.4)[n % 2]})" for n in range(light.shape[1])]
    lines = [
        "Header",
        "File Version,1.18",
        "Date,5/17/04 5:14",
        f"Mode,{mode}",
        "Wave[nm],695,830",
        f"Wave Length,{','.join(names)}",
        "Sampling Period[s],0.1",
        "Data",
        f"Probe1,{','.join(names)},Mark,Time,BodyMovement,RemovalMark,PreScan",
        *(
            f"{n + 1},{','.join(map(str, row))},{int(n == 50)},05:14:00.00,0,0,0"
            for n, row in enumerate(light)
        ),
    ]
    path.write_text("\n".join(lines) + "\n")
    return path
