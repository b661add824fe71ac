"""liblsl's settings. Nothing here names any computer but this one."""

import pytest

from painmon_devices.errors import InputError
from painmon_devices.lsl import config


@pytest.fixture
def applied(monkeypatch):
    """The settings that reach liblsl, in a process that has no LSLAPICFG and has not used LSL."""
    contents = []
    monkeypatch.delenv("LSLAPICFG")
    monkeypatch.setattr(config, "_reachable", [])
    monkeypatch.setattr(config.pylsl, "set_config_content", contents.append)
    return contents


def test_the_default_is_loopback_and_is_set_once(applied):
    config.configure()
    config.configure("127.0.0.1")
    (content,) = applied
    assert {"ResolveScope = machine", "KnownPeers = {127.0.0.1}"} <= set(content.splitlines())


def test_a_peer_is_added_by_address_and_only_at_the_start(applied, monkeypatch):
    addresses = {"bed-1": "127.0.0.2", "bed-2": "127.0.0.3"}
    monkeypatch.setattr(config.socket, "gethostbyname", addresses.get)
    config.configure("bed-1")
    config.configure()
    assert "KnownPeers = {127.0.0.1, 127.0.0.2}" in applied[0]
    with pytest.raises(InputError, match="Restart with --peer bed-2"):
        config.configure("bed-2")


@pytest.mark.parametrize("peer", ["two words", "x}\n[multicast]", "a,b"])
def test_a_malformed_peer_never_reaches_liblsl(applied, peer):
    with pytest.raises(InputError, match="--peer"):
        config.configure(peer)
    assert applied == []


def test_a_users_own_file_is_left_alone(applied, monkeypatch, caplog):
    monkeypatch.setenv("LSLAPICFG", "lab.cfg")
    config.configure("127.0.0.1")
    assert applied == []
    assert "--peer has no effect" in caplog.text
