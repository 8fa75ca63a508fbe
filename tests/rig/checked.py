"""A checked program on the pure core. Each call's site is a line that the test names."""

import struct

import msgpack

from npumux_protocol import messages as m
from npumux_protocol.findings import Frame
from npumuxd.runtime.access.rules import Identity

from .core import floats

COPY, FILL = m.Builtin.COPY.value, m.Builtin.FILL.value


def words(*addresses):
    return struct.pack(f"{len(addresses)}Q", *addresses)


class Program:
    """Its device does nothing until it synchronises, unless `is_eager` is set."""

    def __init__(self, core, uid=1000, is_checked=True, is_eager=False, client=""):
        self.core, self.uid, self.is_eager, self.client = core, uid, is_eager, client
        self.peer = core.attach(uid, is_checked)
        self.thread = 0
        self.peer.call("aclrtSetDevice", 0)

    def at(self, line):
        self.peer.send(m.Site(self.thread, (Frame(b"program.py", line),), self.client))
        return self

    def send(self, request):
        self.peer.send(request)
        if self.is_eager:
            self.core.run()

    def call(self, name, *arguments):
        request = self.peer.request(name, *arguments)._replace(thread=self.thread)
        reply = self.await_answer(request)
        return reply.results[0] if reply.results else None

    def await_answer(self, request):
        self.send(request)
        if request.ticket not in self.peer.answers:
            self.core.run()
        reply = self.peer.answers[request.ticket]
        assert reply.code == 0, reply
        return reply

    def streams(self, count=2):
        return [self.call("aclrtCreateStream") for _ in range(count)]

    def malloc(self, size=4096, is_written=True):
        address = self.call("aclrtMalloc", size, 0)
        if is_written:
            self.copy_now(address, 0, size)
        return address

    def write(self, stream, address, size=64):
        self.send(m.Launch(stream, FILL, words(address), msgpack.packb([size, 0, 1])))

    def copy(self, stream, target, source, width=64, rows=1, target_pitch=0, source_pitch=0):
        scalars = msgpack.packb([width, rows, target_pitch, source_pitch])
        self.send(m.Launch(stream, COPY, words(target, source), scalars))

    def copy_now(self, target, source, size=64):
        self.send(m.PlainTransfer(COPY, words(target, source), msgpack.packb([size, 1, 0, 0])))

    def kernel(self, name, *inputs):
        return self.await_answer(self.peer.operator(name, inputs)).results[0]

    def read(self, stream, address, size=64):
        kernel, result = self.kernel("Neg", floats(size // 4)), self.malloc(size, False)
        self.send(m.Launch(stream, kernel, words(address, result), b""))

    def record(self, stream, event=None):
        event = event or self.call("aclrtCreateEventExWithFlag", 1)
        self.send(m.RecordEvent(stream, event))
        return event

    def wait(self, stream, event):
        self.send(m.WaitEvent(stream, event))

    def synchronize(self, target):
        self.await_answer(self.peer.follow(target))

    @property
    def findings(self):
        pages = (self.core.runtime.findings(Identity(self.uid), first) for first in range(1000))
        found = []
        while (page := next(pages)).findings:
            found += page.findings
        return found

    @property
    def found(self):
        """Each finding's kind, followed by the lines of its culprits."""
        return [
            (each.kind, *(culprit.site[0].line for culprit in each.culprits))
            for each in self.findings
        ]
