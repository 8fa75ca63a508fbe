"""A mock daemon for one tenant. It repeats what a real one says, except for one damaged message."""

import os
import select
import socket
from contextlib import ExitStack, suppress

from npumux_protocol.limits import MESSAGE_BYTES
from npumux_protocol.locations import CONTROL_SOCKET, socket_path
from npumux_protocol.messages import Attached
from npumux_protocol.wire import CODEC, frame

from .processes import PATIENCE_SECONDS
from .raw_tenant import RawControl, accept, read_frame

_SILENCE_SECONDS = 0.05
"""A damaged message may leave each side waiting for the other. The mock then hangs up."""


class LyingDaemon(ExitStack):
    def __init__(self, directory, real, fuzzer, lie_at):
        super().__init__()
        self.directory = directory
        self.told = 0
        self._real, self._fuzzer, self._lie_at = real, fuzzer, lie_at
        self._folder = os.open(directory, os.O_PATH)
        self.callback(os.close, self._folder)
        self._listener = self._listen(CONTROL_SOCKET, socket.SOCK_SEQPACKET)
        self._relays = {}

    def serve(self):
        """Until either side hangs up, or both fall silent after the lie."""
        self._listener.settimeout(PATIENCE_SECONDS)
        tenant = self.enter_context(self._listener.accept()[0])
        daemon = self.enter_context(RawControl(self._real.directory))
        self._relays[tenant] = lambda: self._relay_question(tenant, daemon)
        with suppress(ConnectionError):
            while True:
                patience = _SILENCE_SECONDS if self.told > self._lie_at else PATIENCE_SECONDS
                ready, _, _ = select.select(self._relays, [], [], patience)
                if not ready or not self._relays[ready[0]]():
                    return

    def _relay_question(self, tenant, daemon):
        with ExitStack() as loans:
            packet, fds, _, _ = socket.recv_fds(tenant, MESSAGE_BYTES, 1)
            for fd in fds:
                loans.callback(os.close, fd)
            if not packet:
                return False
            answer, fds = daemon.ask(CODEC.decode(packet), *fds)
            if answer is None:
                return False
            if type(answer) is Attached:
                fds[:2] = self._intercept(*(self.enter_context(accept(fd)) for fd in fds[:2]))
            for fd in fds:
                loans.callback(os.close, fd)
            if self.told == self._lie_at and self._fuzzer.random() < 0.3:
                self.told += 1
                wrong = self._fuzzer.choices([daemon.fileno(), self._folder], k=len(fds))
                return socket.send_fds(
                    tenant, [CODEC.encode(answer)], wrong[self._fuzzer.randrange(2) :]
                )
            return socket.send_fds(tenant, [self._retell(CODEC.encode(answer))], fds)

    def _intercept(self, daemon_commands, daemon_notices):
        def relay_commands():
            chunk = commands.recv(MESSAGE_BYTES)
            daemon_commands.sendall(chunk)
            return chunk

        def relay_notices():
            if packed := read_frame(daemon_notices):
                is_unframed = self.told == self._lie_at and self._fuzzer.random() < 0.1
                told = self._retell(packed)
                notices.sendall(told if is_unframed else frame(told))
            return packed

        listeners = [self._listen(name, socket.SOCK_STREAM) for name in ("commands", "notices")]
        commands, notices = (self.enter_context(socket.socket(socket.AF_UNIX)) for _ in listeners)
        for end, listener in zip((commands, notices), listeners, strict=True):
            end.connect(listener.getsockname())
        self._relays |= {commands: relay_commands, daemon_notices: relay_notices}
        return [listener.detach() for listener in listeners]

    def _retell(self, packed):
        self.told += 1
        return self._fuzzer.damage(packed) if self.told - 1 == self._lie_at else packed

    def _listen(self, name, kind):
        listener = self.enter_context(socket.socket(socket.AF_UNIX, kind))
        listener.bind(socket_path(self._folder, name))
        self.callback(os.unlink, name, dir_fd=self._folder)
        listener.listen()
        return listener
