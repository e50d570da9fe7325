"""Servers on loopback."""

import socket
import urllib.request

fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open  # past any HTTP proxy


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
