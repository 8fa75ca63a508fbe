"""Splits a message of any length into packets for a child process, and joins them again."""

from collections.abc import Iterator

PACKET_BYTES = 64 * 1024

_MORE = 0xC1
"""The first byte of every packet of a long message but its last. No msgpack value starts so."""
_LAST = 0xC0


def split(message: bytes) -> Iterator[bytes]:
    if len(message) <= PACKET_BYTES:
        yield message
        return
    step = PACKET_BYTES - 1
    for start in range(0, len(message), step):
        mark = _MORE if start + step < len(message) else _LAST
        yield bytes([mark]) + message[start : start + step]


class Joiner:
    """Reassembles the messages that `split` divided."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def add(self, packet: bytes | memoryview) -> bytes | memoryview | None:
        """Take the next packet. Returns the whole message if this completes it."""
        if not self._parts and packet[0] != _MORE:
            return packet
        self._parts.append(bytes(packet[1:]))
        if packet[0] == _MORE:
            return None
        parts, self._parts = self._parts, []
        return b"".join(parts)
