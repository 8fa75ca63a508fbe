"""The daemon's claim on its directory."""

import fcntl
import os
import stat
from contextlib import suppress
from pathlib import Path

from npumux_protocol import locations


class StartError(Exception):
    """The daemon cannot start."""


class Directory:
    """A lock keeps a second daemon out: binding would silently steal the first one's sockets."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            owner = os.fstat(self._fd).st_uid
            if owner not in (0, os.geteuid()):
                raise StartError(f"{path} belongs to user {owner} (choose another with --dir)")
            flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
            self._lock = os.open("lock", flags, 0o600, dir_fd=self._fd)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.remove_socket()
        except BlockingIOError:
            raise StartError(
                f"a daemon is already running in {path} (stop it, or choose another with --dir)"
            ) from None
        except OSError as error:
            raise StartError(f"cannot use {path}: {error.strerror}") from None

    def socket_path(self, name: str) -> str:
        return locations.socket_path(self._fd, name)

    def remove_socket(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(locations.CONTROL_SOCKET, dir_fd=self._fd)

    def open_to_others(self) -> None:
        """They may then connect. Whether they are served is for the rules to say."""
        os.fchmod(self._fd, os.fstat(self._fd).st_mode | stat.S_IXGRP | stat.S_IXOTH)
        os.chmod(locations.CONTROL_SOCKET, 0o666, dir_fd=self._fd)
