"""liblsl's settings, and asking other computers. Nothing here names any computer but this one."""

import socket
import time

import pytest

from painmon_devices.errors import InputError
from painmon_devices.lsl import config, hosts
from painmon_devices.lsl.discovery import Finder
from painmon_devices.lsl.peers import Peer


@pytest.fixture
def applied(monkeypatch):
    """The settings that reach liblsl, in a process that has not used LSL."""
    contents = []
    monkeypatch.setattr(config.pylsl, "set_config_content", contents.append)
    config.configure.cache_clear()
    yield contents
    config.configure.cache_clear()


def test_the_default_is_loopback_and_is_set_once(applied, monkeypatch):
    monkeypatch.delenv("LSLAPICFG")
    config.configure()
    config.configure()
    (content,) = applied
    assert {"ResolveScope = machine", "KnownPeers = {127.0.0.1}"} <= set(content.splitlines())


def test_a_users_own_file_is_left_alone(applied, caplog):
    assert Finder(hosts=["127.0.0.1"]).peers == []
    assert applied == []
    assert "--peer has no effect" in caplog.text


@pytest.mark.parametrize("host", ["two words", "x}\n[multicast]", "a,b", ""])
def test_a_malformed_host_is_refused(host):
    with pytest.raises(InputError, match="cannot be a computer"):
        hosts.address_of(host)


def test_an_unknown_name_is_a_problem_that_stops_no_search(monkeypatch):
    def unknown(name):
        raise socket.gaierror

    monkeypatch.setattr(hosts.socket, "gethostbyname", unknown)
    peer = Peer("bed-1")
    while not peer.has_had_its_turn:
        assert peer.results(time.monotonic()) == []
    assert "No computer called 'bed-1'" in peer.problem
