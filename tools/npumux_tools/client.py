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
    Order,
    Refused,
    TenantStatus,
    Variable,
)
from npumux_protocol.wire import CODEC
from npumuxd.system import linux

from .toolkit import toolkit_folder


class NoDaemonError(click.ClickException):
    """No daemon can be reached in a directory, so another directory may be tried."""

    def __init__(self, directory: Path, cause: str, remedy: str | None = None) -> None:
        remedy = remedy or f"start one with npumuxd --dir {directory}"
        super().__init__(f"no npumux daemon answers in {directory}: {cause} ({remedy})")


class NoAccessError(NoDaemonError):
    """The directory or its socket is closed to this user."""

    def __init__(self, directory: Path) -> None:
        super().__init__(
            directory,
            f"it is closed to user {os.geteuid()}",
            "ask its owner for a rule in the daemon's config, or use npumux run --private",
        )


class Client:
    """A connection to a daemon. Every failure is a `ClickException` that is fit to show."""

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
        if len(packet := CODEC.encode(question)) > MESSAGE_BYTES:
            raise click.ClickException(f"the arguments take more than {MESSAGE_BYTES} bytes")
        try:
            socket.send_fds(self._socket, [packet], fds)
        except BrokenPipeError:
            pass  # The daemon has closed the connection, and its last message says why.
        except ConnectionError as error:
            raise NoDaemonError(self.directory, error.strerror or str(error)) from None
        except OSError as error:
            raise self._unreachable(error) from None
        return self._read()

    def order(self, verb: str, tenant: str = "", **values: object) -> None:
        """Give an order. Values that are None are left out."""
        given = (
            Variable(name, os.fsencode(str(each)))
            for name, each in values.items()
            if each is not None
        )
        self.ask(Order(verb, os.fsencode(tenant).decode(errors="replace"), tuple(given)))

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
        """Keep an idle daemon running for as long as this process lives, even after an exec."""
        self.ask_for_process(Hold())

    def ask_for_process(self, question: Message) -> Message:
        """Ask a question whose effect lasts for as long as this process lives."""
        check_host()
        pidfd = linux.pidfd_open(os.getpid())
        try:
            return self.ask(question, pidfd)
        finally:
            os.close(pidfd)

    def _connect(self) -> None:
        try:
            folder = os.open(self.directory, os.O_PATH | os.O_DIRECTORY)
            try:
                self._socket.connect(locations.socket_path(folder, locations.CONTROL_SOCKET))
            finally:
                os.close(folder)
        except PermissionError:
            raise NoAccessError(self.directory) from None
        except (FileNotFoundError, ConnectionError) as error:
            raise NoDaemonError(self.directory, error.strerror or str(error)) from None
        except NotADirectoryError:
            remedy = "name the daemon's directory, not a file in it"
            raise NoDaemonError(self.directory, "it is not a directory", remedy) from None
        except OSError as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: OSError) -> click.ClickException:
        return click.ClickException(f"cannot reach the daemon in {self.directory}: {error}")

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


def check_host() -> None:
    try:
        linux.check_host()
    except linux.UnsupportedHostError as error:
        raise click.ClickException(str(error)) from None


def connect() -> Client:
    """Connect to the daemon in `NPUMUX_DIR`, else to the system's, else to the user's own."""
    if named := locations.named_directory():
        return Client(named)
    try:
        return Client(Path(locations.SYSTEM_DIRECTORY))
    except NoDaemonError as system_error:
        try:
            return Client(locations.user_directory())
        except NoDaemonError:
            if isinstance(system_error, NoAccessError):
                raise system_error from None
            raise
