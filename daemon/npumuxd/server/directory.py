"""The directory that holds a daemon's sockets, and the lock that makes it this daemon's alone."""

import fcntl
import os
import socket
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from npumux_protocol import locations

_LOCK_FILE = "lock"


class StartError(Exception):
    """The daemon cannot start, or cannot take its directory. The message is for the user."""


class Directory:
    """A directory that this daemon has locked.

    Without the lock, a second daemon would silently replace the first one's control socket.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # `claim` replaces both files and keeps their numbers, which socket paths contain.
        self._fd = os.open(os.devnull, os.O_RDONLY)
        self._lock = os.dup(self._fd)
        self._socket_file: os.stat_result | None = None
        self.claim()

    def claim(self) -> None:
        """Create and lock the directory. A later call restores whatever has been removed."""
        try:
            with ExitStack() as opened:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
                fd = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
                opened.callback(os.close, fd)
                if (owner := os.fstat(fd).st_uid) not in (0, os.geteuid()):
                    raise StartError(
                        f"{self.path} belongs to user {owner} (choose another with --dir)"
                    )
                lock = os.open(_LOCK_FILE, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600, dir_fd=fd)
                opened.callback(os.close, lock)
                if not os.path.sameopenfile(lock, self._lock):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.dup2(lock, self._lock, inheritable=False)
                # systemd-tmpfiles does not clean a directory that is itself locked.
                with suppress(OSError):
                    fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
                os.dup2(fd, self._fd, inheritable=False)
        except BlockingIOError:
            raise StartError(
                f"a daemon is already running in {self.path} "
                "(stop it, or choose another with --dir)"
            ) from None
        except OSError as error:
            raise StartError(f"cannot use {self.path}: {error.strerror}") from None

    def socket_path(self, name: str) -> str:
        return locations.socket_path(self._fd, name)

    @property
    def has_own_socket(self) -> bool:
        """Whether the control socket in the directory is the one that `bind` made."""
        try:
            found = os.stat(locations.CONTROL_SOCKET, dir_fd=self._fd)
        except OSError:
            return False
        return self._socket_file is not None and os.path.samestat(found, self._socket_file)

    def bind(self, listener: socket.socket) -> None:
        """Make `listener` the control socket, in place of any that a dead daemon left."""
        self._unlink_socket()
        listener.bind(self.socket_path(locations.CONTROL_SOCKET))
        self._socket_file = os.stat(locations.CONTROL_SOCKET, dir_fd=self._fd)

    def remove_socket(self) -> None:
        if self.has_own_socket:
            self._unlink_socket()

    def open_to_others(self) -> None:
        """Let other users connect. The rules still decide whether they are served."""
        if self.has_own_socket:
            os.fchmod(self._fd, os.fstat(self._fd).st_mode | stat.S_IXGRP | stat.S_IXOTH)
            os.chmod(locations.CONTROL_SOCKET, 0o666, dir_fd=self._fd)

    def _unlink_socket(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(locations.CONTROL_SOCKET, dir_fd=self._fd)
