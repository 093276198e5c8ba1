"""Hosts on one machine: network namespaces, joined by bridges. It needs root.

A Network first moves this process into a namespace of its own, so the machine's real links are
never touched, and everything vanishes with the process.
"""

import ctypes
import os
import subprocess

CLONE_NEWNET = 0x40000000
ENDS_WITH_US = ["setpriv", "--pdeathsig", "KILL"]


def ip(words: str, *prefix: str) -> None:
    subprocess.run([*prefix, "ip", *words.split()], check=True)


class Network:
    """This process is on the main bridge too. The addresses are those kept for examples."""

    def __init__(self, host_count: int) -> None:
        if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "unshare")
        for bridge in ("main", "island"):
            ip(f"link add {bridge} up type bridge")
        ip("link set main address 02:00:00:00:00:01")  # Or it changes as hosts are moved.
        ip("address add 192.0.2.254/24 dev main")
        self.hosts = [f"192.0.2.{number + 1}" for number in range(host_count)]
        self.holders: dict[str, subprocess.Popen[bytes]] = {}
        for host in self.hosts:
            self.add_host(host)

    def add_host(self, host: str) -> None:
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout and holder.stdout.readline()
        self.holders[host] = holder
        ip(f"link add {host} up master main type veth peer name eth0 netns {holder.pid}")
        for words in (f"address add {host}/24 dev eth0", "link set eth0 up", "link set lo up"):
            ip(words, *self.on(host))

    def on(self, host: str) -> list[str]:
        """Put before a command, this runs it on the host."""
        return ["nsenter", "--net", f"--target={self.holders[host].pid}", *ENDS_WITH_US]

    def cut_off(self, *hosts: str) -> None:
        """They still reach each other. No one is told: packets to the rest are just lost."""
        for host in hosts:
            ip(f"link set {host} master island")

    def heal(self) -> None:
        for host in self.hosts:
            ip(f"link set {host} master main")
