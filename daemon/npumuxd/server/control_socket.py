"""The listening end of the control socket, which stays reachable on a troubled host.

A cleaner of temporary folders may remove the socket, its lock or the whole directory, and the
daemon may run out of descriptors. Attached tenants notice neither, but new clients would.
"""

import errno
import logging
import os
import resource
import socket
from collections.abc import Callable
from contextlib import suppress

from npumux_protocol.codes import Code
from npumux_protocol.messages import Refused
from npumux_protocol.wire import CODEC

from ..system import linux
from .directory import Directory, StartError
from .poller import Poller

log = logging.getLogger(__name__)

_RESTORE_DELAY_NS = 50_000_000
"""The wait after a file is removed, so that an `rm -r` that is under way can finish."""

_RETRY_NS = 1_000_000_000


class ControlSocket:
    """Accepts connections, and passes each to `accepted`, which then owns it."""

    def __init__(
        self, poller: Poller, directory: Directory, accepted: Callable[[socket.socket], None]
    ) -> None:
        self._poller = poller
        self._directory = directory
        self._accepted = accepted
        self._is_public = False
        self._is_restore_due = False
        self._socket = self._listen()
        self._spare: int | None = None
        """A descriptor that is given up when there is no other, to accept and refuse a client."""
        self._reserve_spare()
        self._watcher: int | None = None
        try:
            self._watcher = linux.create_watcher()
            linux.watch_removals(self._watcher, directory.path)
            poller.watch(self._watcher, self._file_removed)
        except OSError as error:
            log.warning("inotify is unavailable, so a removed socket will not come back: %s", error)

    def open_to_others(self) -> None:
        self._is_public = True
        self._directory.open_to_others()

    def close(self) -> None:
        self._socket.close()

    def _listen(self) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        try:
            self._directory.bind(listener)
            listener.listen(socket.SOMAXCONN)
            self._poller.watch(listener.fileno(), self._accept)
        except OSError:
            listener.close()
            raise
        return listener

    def _accept(self) -> None:
        try:
            connection = self._socket.accept()[0]
        except BlockingIOError:
            return
        except OSError as error:
            # Left in the queue, the connection would wake the loop for ever.
            if self._refuse_with_spare(error):
                log.error("turned a client away: %s", error, extra={"uid": os.geteuid()})
            else:
                log.error("new clients must wait: %s", error, extra={"uid": os.geteuid()})
                self._pause()
        else:
            self._accepted(connection)
        self._reserve_spare()

    def _refuse_with_spare(self, error: OSError) -> bool:
        """Gives up the spare descriptor to refuse a client, and returns whether that worked."""
        if self._spare is None:
            return False
        os.close(self._spare)
        self._spare = None
        try:
            turn_away(self._socket.accept()[0], host_refusal(error))
        except OSError:
            return False
        return True

    def _pause(self) -> None:
        """Leaves clients in the queue for a while, since they cannot even be refused."""
        self._poller.mute(self._socket.fileno(), True)
        self._poller.call_later(_RETRY_NS, lambda: self._poller.mute(self._socket.fileno(), False))

    def _reserve_spare(self) -> None:
        if self._spare is None:
            with suppress(OSError):
                self._spare = os.open(os.devnull, os.O_RDONLY)

    def _file_removed(self) -> None:
        assert self._watcher is not None
        os.read(self._watcher, 64 << 10)
        if not self._is_restore_due:
            self._is_restore_due = True
            self._poller.call_later(_RESTORE_DELAY_NS, self._restore)

    def _restore(self, is_retry: bool = False) -> None:
        assert self._watcher is not None
        directory = self._directory
        try:
            directory.claim()
            linux.watch_removals(self._watcher, directory.path)
            if not directory.has_own_socket:
                former, self._socket = self._socket, self._listen()
                self._poller.forget(former.fileno())
                former.close()
                log.warning("the socket in %s was removed, and has been restored", directory.path)
            if self._is_public:
                directory.open_to_others()
        except (StartError, OSError) as error:
            if not is_retry:
                log.error("new clients cannot reach this daemon for now: %s", error)
            self._poller.call_later(_RETRY_NS, lambda: self._restore(is_retry=True))
        else:
            self._is_restore_due = False


def host_refusal(error: OSError) -> Refused:
    """What a client is told when the daemon cannot get something from its host."""
    message = f"the daemon's host refused: {error}"
    if error.errno == errno.EMFILE:
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        message += f" (the daemon may have {limit}: raise its ulimit -n, or LimitNOFILE)"
    return Refused(Code.RT_MEMORY_ALLOCATION, message)


def turn_away(connection: socket.socket, refusal: Refused) -> None:
    """Send a refusal and close the connection.

    The client's first packet is read first, because closing with a packet unread would reset
    the connection and lose the refusal.
    """
    with connection, suppress(OSError):
        connection.setblocking(False)
        connection.shutdown(socket.SHUT_RD)
        connection.send(CODEC.encode(refusal))
        connection.recv(1)
