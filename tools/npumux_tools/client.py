"""Finds a daemon, and asks it questions on its control socket."""

import os
import socket
from pathlib import Path
from typing import Self

import click

from npumux_protocol import locations
from npumux_protocol.codes import Code
from npumux_protocol.limits import HANDSHAKE_SECONDS, MESSAGE_BYTES
from npumux_protocol.messages import (
    CacheStatus,
    DeviceStatus,
    Granted,
    Hello,
    Hold,
    Inspect,
    Message,
    Refused,
    TenantStatus,
)
from npumux_protocol.wire import CODEC

from .toolkit import toolkit_folder


class NoDaemonError(click.ClickException):
    def __init__(self, directory: Path, cause: str) -> None:
        super().__init__(
            f"no npumux daemon answers in {directory}: {cause} "
            f"(start one with npumuxd --dir {directory})"
        )


class Client:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(HANDSHAKE_SECONDS)
        try:
            self._connect()
            self.ask(Hello((toolkit_folder() / locations.FINGERPRINT_FILE).read_text()))
        except click.ClickException:
            self._socket.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def ask(self, question: Message, *fds: int) -> Message:
        try:
            socket.send_fds(self._socket, [CODEC.encode(question)], fds)
        except BrokenPipeError:
            pass  # Its last words say why.
        except OSError as error:
            raise NoDaemonError(self.directory, error.strerror or str(error)) from None
        return self._read()

    def status(self) -> tuple[list[DeviceStatus], list[TenantStatus]]:
        return self.inspect()[:2]

    def inspect(self) -> tuple[list[DeviceStatus], list[TenantStatus], CacheStatus]:
        rows = [self.ask(Inspect())]
        while not isinstance(rows[-1], Granted):
            rows.append(self._read())
        return (
            [row for row in rows if isinstance(row, DeviceStatus)],
            [row for row in rows if isinstance(row, TenantStatus)],
            next(row for row in rows if isinstance(row, CacheStatus)),
        )

    def hold(self) -> None:
        """Keep the daemon from leaving as idle for as long as this process lives, exec or not."""
        pidfd = os.pidfd_open(os.getpid())
        try:
            self.ask(Hold(), pidfd)
        finally:
            os.close(pidfd)

    def _connect(self) -> None:
        try:
            folder = os.open(self.directory, os.O_PATH | os.O_DIRECTORY)
            try:
                self._socket.connect(locations.socket_path(folder, locations.CONTROL_SOCKET))
            finally:
                os.close(folder)
        except OSError as error:
            raise NoDaemonError(self.directory, error.strerror or str(error)) from None

    def _read(self) -> Message:
        try:
            packet = self._socket.recv(MESSAGE_BYTES)
        except TimeoutError:
            raise click.ClickException(
                f"the daemon in {self.directory} gave no answer in {HANDSHAKE_SECONDS} seconds "
                "(if it is stopped, continue or restart it)"
            ) from None
        except ConnectionError:
            packet = b""
        if not packet:
            raise NoDaemonError(self.directory, "it closed the connection")
        answer = CODEC.decode(packet)
        if isinstance(answer, Refused):
            if answer.code == Code.RT_LOST_HEARTBEAT:
                raise NoDaemonError(self.directory, "it has just stopped")
            raise click.ClickException(answer.message)
        return answer


def connect() -> Client:
    """To the daemon in `NPUMUX_DIR`, else the system's, else the user's own."""
    if named := locations.named_directory():
        return Client(named)
    try:
        return Client(Path(locations.SYSTEM_DIRECTORY))
    except NoDaemonError:
        return Client(locations.user_directory())
