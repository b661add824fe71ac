"""liblsl's settings. It reads them once, so `configure` comes before any other use of pylsl."""

import logging
import os
import re
import socket
import threading

import pylsl

from painmon_devices.errors import InputError

log = logging.getLogger(__name__)

_lock = threading.Lock()
_reachable: list[str] = []


def settings(peers: list[str]) -> str:
    """A quiet configuration that asks only `peers` for streams, and never broadcasts."""
    return (
        "[multicast]\nResolveScope = machine\n"
        f"[lab]\nKnownPeers = {{{', '.join(peers)}}}\n"
        "[ports]\nIPv6 = disable\n"
        "[log]\nlevel = -3\n"
    )


def configure(peer: str | None = None) -> None:
    """Look for streams on this computer, and on `peer`. A user's LSLAPICFG file is left alone."""
    peers = sorted({"127.0.0.1", _address(peer)} if peer else {"127.0.0.1"})
    if os.environ.get("LSLAPICFG"):
        if peer:
            log.warning("LSLAPICFG is set, so --peer has no effect: list %s in that file.", peer)
        return
    with _lock:
        if not _reachable:
            pylsl.set_config_content(settings(peers))
            _reachable.extend(peers)
        elif not set(peers) <= set(_reachable):
            raise InputError(f"LSL is already running without {peer}. Restart with --peer {peer}.")


def _address(peer: str) -> str:
    # liblsl ignores a host that it cannot find, and broadcasts if it cannot parse its settings.
    problem = f"--peer {peer!r} is not a known computer. Give its name or IPv4 address."
    if not re.fullmatch(r"[\w.-]+", peer):
        raise InputError(problem)
    try:
        return socket.gethostbyname(peer)
    except (OSError, UnicodeError):
        raise InputError(problem) from None
