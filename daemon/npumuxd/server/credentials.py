"""Asks the kernel which process and user are at the other end of a Unix socket."""

import ctypes
import errno
import os
import socket
import struct

from ..runtime.access.rules import Identity

_CREDENTIALS = struct.Struct("iII")
_SO_PEERGROUPS = 59
_libc = ctypes.CDLL(None, use_errno=True)


def peer_of(connection: socket.socket) -> tuple[int, Identity]:
    """The peer's process id and identity. The id is 0 if the peer is in another PID namespace."""
    packed = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    pid, uid, gid = _CREDENTIALS.unpack(packed)
    return pid, Identity(uid, frozenset([gid, *_groups(connection.fileno())]))


def _groups(fd: int, room: int = 64) -> list[int]:
    """The peer's supplementary groups. Python's own getsockopt has room for only 256."""
    groups = (ctypes.c_uint32 * room)()
    size = ctypes.c_uint32(ctypes.sizeof(groups))
    if not _libc.getsockopt(fd, socket.SOL_SOCKET, _SO_PEERGROUPS, groups, ctypes.byref(size)):
        return groups[: size.value // 4]
    if (cause := ctypes.get_errno()) != errno.ERANGE:
        raise OSError(cause, os.strerror(cause))
    return _groups(fd, size.value // 4)
