"""Each tenant's two ZeroMQ sockets: commands come in on one, and notices go out on the other.

They are raw streams that we frame ourselves, because ZeroMQ's own framing buffers a multipart
message of any length. The daemon only connects, so nobody can reach it through ZeroMQ unasked.
"""

import os
import shutil
import socket
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import zmq

from npumux_protocol.locations import CHANNEL_FOLDER
from npumux_protocol.wire import Frames, frame

from ..effects import TenantId
from .directory import Directory

UNREAD_CHUNKS = 64
"""ZeroMQ reads ahead this many chunks of a tenant's commands, each of at most 8 KiB."""

BYTES_PER_TURN = 8192
"""One turn of the daemon's loop stops reading a tenant's commands once it has this much."""

FRAMES_AFTER_SLEEP = 2
"""The frames that are read from a tenant that was idle: usually a launch and its sync.

Finding out that nothing follows them is slow, so that is left to the next turn.
"""

PIECE_BYTES = 1024
UNSENT_PIECES = 16384
"""Notices are sent in pieces, and this many may wait for a tenant to read them: 16 MiB."""

_DESCRIPTORS_TO_ATTACH = 8
"""Three listeners, a mailbox and a connection for each of two sockets, and a pidfd."""

_PEER = b"tenant"
_DONTWAIT = int(zmq.DONTWAIT)
_DONTWAIT_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)


class Channel:
    """One tenant's pair of sockets.

    There are two because a ZeroMQ socket's descriptor is edge-triggered, and any call on the
    socket may consume the edge. Only `receive` touches the command socket, so the daemon can
    sleep in plain epoll without missing a command.
    """

    def __init__(
        self,
        commands: zmq.Socket[bytes],
        notices: zmq.Socket[bytes],
        lane_path: str,
        resources: ExitStack,
    ) -> None:
        self.lane_path = lane_path
        """Where the tenant listens for its engines."""
        self.fd = commands.fileno()
        """Readable when there may be commands, provided that `is_drained`."""
        self.is_drained = False
        self._commands = commands
        self._notices = notices
        self._resources = resources
        self._frames = Frames()

    def receive(self, limit: int) -> list[bytearray]:
        """Read up to `limit` frames. Raises `MalformedError` if a frame's length is too great."""
        receive, pending = self._commands.recv, self._frames
        enough = FRAMES_AFTER_SLEEP if self.is_drained else limit
        frames = [] if self.is_drained else pending.take(limit)
        self.is_drained = False
        taken = 0
        try:
            for _ in range(limit):
                if len(frames) >= enough or taken >= BYTES_PER_TURN:
                    break
                receive(_DONTWAIT)  # The peer's name.
                chunk = receive(_DONTWAIT)
                taken += len(chunk)
                frames += pending.take(limit - len(frames), chunk)
        except zmq.Again:
            self.is_drained = True
        return frames

    def send(self, notices: bytes) -> bool:
        """Send encoded notices. Returns False if the tenant is gone, or has stopped reading."""
        framed, send = frame(notices), self._notices.send
        try:
            for start in range(0, len(framed), PIECE_BYTES):
                send(_PEER, _DONTWAIT_MORE)
                send(framed[start : start + PIECE_BYTES], _DONTWAIT)
        except zmq.ZMQError:
            return False
        return True

    def close(self) -> None:
        self._resources.close()


class Channels:
    """Makes channels, with their addresses in a folder that only the daemon's user can enter."""

    def __init__(self, directory: Directory) -> None:
        self._folder = directory.socket_path(CHANNEL_FOLDER)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._make_folder()
        self._context = zmq.Context()
        self._context.set(zmq.MAX_SOCKETS, self._context.get(zmq.SOCKET_LIMIT))
        # The first socket starts ZeroMQ's threads, which abort if descriptors have run out.
        self._context.socket(zmq.STREAM).close()

    @contextmanager
    def open(self, tenant: TenantId) -> Iterator[tuple[Channel, list[int]]]:
        """Yield a new channel, and the listening sockets that the tenant is to accept on.

        The listeners close with the block. The channel closes only if the block raises.
        """
        _check_spare_descriptors()
        self._make_folder()
        with ExitStack() as listening, ExitStack() as resources:
            paths = [f"{self._folder}/{tenant}-{name}" for name in ("commands", "notices", "lane")]
            listeners = []
            for path in paths:
                listener = listening.enter_context(socket.socket(socket.AF_UNIX))
                listener.bind(path)
                resources.callback(_unlink, path)
                listener.listen(1)
                listeners.append(listener.fileno())
            commands, notices = (self._connect(path, resources) for path in paths[:2])
            kept = ExitStack()
            yield Channel(commands, notices, paths[2], kept), listeners
            kept.enter_context(resources.pop_all())

    def close(self) -> None:
        self._context.destroy(linger=0)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _make_folder(self) -> None:
        """Create the folder if it is missing, as it is after a cleaner found it empty."""
        with suppress(FileExistsError):
            os.mkdir(self._folder, 0o700)
        found = os.lstat(self._folder)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise PermissionError(f"{CHANNEL_FOLDER} in the daemon's directory is not its own")

    def _connect(self, path: str, resources: ExitStack) -> zmq.Socket[bytes]:
        try:
            end: zmq.Socket[bytes] = resources.enter_context(self._context.socket(zmq.STREAM))
        except zmq.ZMQError as error:
            raise OSError(error.errno, error.strerror) from None
        end.linger = 0
        end.reconnect_ivl = -1
        end.stream_notify = False
        end.rcvhwm = UNREAD_CHUNKS
        end.sndhwm = UNSENT_PIECES
        end.set(zmq.CONNECT_ROUTING_ID, _PEER)
        end.connect(f"ipc://{path}")
        return end


def _check_spare_descriptors() -> None:
    """Raise `OSError` unless there are enough for an attach.

    ZeroMQ connects later, in its own thread, where a lack of descriptors would go unreported.
    """
    with ExitStack() as opened:
        for _ in range(_DESCRIPTORS_TO_ATTACH):
            opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))


def _unlink(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
