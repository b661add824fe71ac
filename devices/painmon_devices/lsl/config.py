"""liblsl's settings. It reads them once, so `configure` comes before any other use of pylsl."""

import os
from functools import cache

import pylsl

SETTINGS = (
    "[multicast]\nResolveScope = machine\n"
    "[lab]\nKnownPeers = {127.0.0.1}\n"
    "[ports]\nIPv6 = disable\n"
    "[log]\nlevel = -3\n"
)
"""Quiet, and only this computer: liblsl's own default is to broadcast. `Peer` asks others."""


def own_settings_file() -> str | None:
    """The user's own LSL configuration, which alone says where to look, if there is one."""
    return os.environ.get("LSLAPICFG") or None


@cache
def configure() -> None:
    """Keep liblsl to this computer, unless the user has configured it."""
    if not own_settings_file():
        pylsl.set_config_content(SETTINGS)
