"""Line icons, as SVG paths on a 24 x 24 grid."""

from functools import cache

from PySide6.QtSvg import QSvgRenderer

_BELL = "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20h4"
_PATHS = {
    "probe": "M3 8q9-4 18 0v8q-9-4-18 0zM7.5 10.7v.1M12 10v.1M16.5 10.7v.1",
    "baseline": "M3 12h3l2-2 3 4 3-4 2 2h5M3 6v12M21 6v12",
    "calibrate": "M12 5a7 7 0 1 0 .01 0zM12 2v6M12 16v6M2 12h6M16 12h6",
    "monitor": "M3 4h18v13H3zM9 21h6M6 13h3l3-6 3 6h3",
    "signals": "M3 8q3-7 6 0t6 0t6 0M3 17q3 5 6 0t6 0t6 0",
    "settings": "M3 6h18M3 12h18M3 18h18M8 3.5v5M16 9.5v5M10 15.5v5",
    "end": "M12 3v9M7 6.5a8 8 0 1 0 10 0",
    "close": "M5 5l14 14M19 5 5 19",
    "tick": "M5 12.5l5 5L19 7",
    "alert": "M12 3 2 20h20zM12 10v4M12 17v.1",
    "bell": _BELL,
    "bell off": _BELL + "M3 3l18 18",
    "heart": "M12 20 4.5 12a4.5 4.5 0 0 1 7.5-5 4.5 4.5 0 0 1 7.5 5z",
    "blind": "M2 12q10-13 20 0q-10 13-20 0zM12 9.5a2.5 2.5 0 1 0 .01 0zM4 3l16 18",
}


@cache
def icon(name: str, colour: str) -> QSvgRenderer:
    """The named icon, ready to render."""
    return QSvgRenderer(
        f'<svg viewBox="0 0 24 24"><path d="{_PATHS[name]}" fill="none" stroke="{colour}" '
        'stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>'.encode()
    )
