"""Whatever comes in on either socket, the daemon lives, and a bystander gets right answers."""

import json
import os
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from typing import get_args

import msgpack
import psutil
import pytest

from npumux_protocol import messages, settings
from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.images import ImageCall, ImageChannel, ImageStep, Picture
from npumux_protocol.messages import AttributeSpec, Compile, Form, KernelSpec, TensorSpec
from npumux_protocol.operators import ACLNN, ACLOP
from npumux_protocol.wire import CODEC, MalformedError, frame
from npumuxd.runtime.calls.dispatch import _HANDLERS
from rig.core import together
from rig.fuzzing import SCALE, Fuzzer, allow_time
from rig.processes import eventually
from rig.pyacl import floats, launch, ok, start, sync
from rig.raw_tenant import RawControl, RawTenant

pytestmark = allow_time

VECTOR = TensorSpec(0, 2, (4,), ())
ADD = msgpack.packb(KernelSpec(0, "Add", (VECTOR, VECTOR), (VECTOR,), ()))
PICTURE = Picture(6144, 1, 64, 64, 64, 64)
RESIZE = msgpack.packb(ImageCall(ImageStep.RESIZE, ImageChannel(0, True), PICTURE, PICTURE))
JSON_TEXTS = {
    Form.JSON: json.dumps(KernelSpec(2, "Add", (VECTOR, VECTOR), (), (), True)).encode(),
    Form.OUTLINE: b"[false,[[0,[0,0,0]],[0,[0,0,1]]]]",
}
PROBE = 1 << 40
"""A ticket that the fuzzer does not come upon."""


@pytest.fixture
def target(start_daemon):
    def bystander(pipe):
        stream, total, one, count = start(), floats(0), floats(1), 0
        while pipe.recv():
            ok(launch("Add", [total, one], [total], stream))
            sync(stream)
            count += 1
            pipe.send(total.read() == [count])

    def check():
        tenant.send(True)
        assert tenant.recv()

    daemon = start_daemon("--memory", "1G")
    tenant = daemon.tenant(bystander)
    check()
    process = psutil.Process(daemon.process.pid)

    def descriptors():
        """The compile process and further fork servers start on demand, with a socket each."""
        return process.num_fds() - len(process.children())

    before = descriptors()
    yield daemon, check
    eventually(lambda: list(daemon.tenants()) == [tenant.pid])
    eventually(lambda: descriptors() <= before)
    tenant.send(False)
    tenant.result()


def test_the_control_socket(target):
    daemon, check = target
    counts = Counter()
    with open(os.devnull) as file, _pidfd() as pidfd:
        for round_ in range(300 * SCALE):
            with RawControl(daemon.directory) as control:
                _pester(control, Fuzzer(round_), [pidfd, file.fileno()], counts)
            check()
    print(dict(counts))
    assert counts.keys() >= {"Refused", "Attached", "Inventory"}


@contextmanager
def _pidfd():
    """Of a process whose end lets go of whatever the daemon has been asked to hold for it."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        pidfd = os.pidfd_open(child.pid)
        try:
            yield pidfd
        finally:
            os.close(pidfd)


def _pester(control, fuzzer, fds, counts):
    fuzzer.words += [*settings.VARIABLES, "set", "set-stream", "suspend", "resume", "raw", "1G"]
    hello = CODEC.encode(messages.Hello(fingerprint()))
    packets = [fuzzer.damage(hello) if fuzzer.random() < 0.1 else hello]
    kinds = messages.MESSAGES if fuzzer.random() < 0.2 else get_args(messages.Question)
    packets += [fuzzer.message(kinds) for _ in range(10)]
    with suppress(ConnectionError):
        for packet in filter(_spares_the_bystander, packets):
            socket.send_fds(control, [packet], fuzzer.choices(fds, [4, 1], k=fuzzer.randrange(3)))
            counts["sent"] += 1
        control.shutdown(socket.SHUT_WR)
    while (heard := control.answer())[0] is not None:
        counts[type(heard[0]).__name__] += 1
        for fd in heard[1]:
            os.close(fd)


def _spares_the_bystander(packet):
    """Its user may give it orders."""
    try:
        question = CODEC.decode(packet)
    except MalformedError:
        return True
    return type(question) is not messages.Order or not question.tenant.isdigit()


def test_the_command_socket(target):
    daemon, check = target
    counts = Counter()
    for round_ in range(200 * SCALE):
        fuzzer = Fuzzer(round_)
        with RawTenant(daemon.directory, memory=b"64M", priority=b"-1") as tenant:
            context, launch_ = _settle_in(tenant, fuzzer)
            for _ in range(40):
                tenant.write(frame(_command(fuzzer, context, launch_)))
                counts["sent"] += 1
                if tenant.call("aclrtGetDeviceCount", ticket=PROBE) is None:
                    assert "evicted" in tenant.last_words()
                    counts["evicted"] += 1
                    break
                _learn(tenant, fuzzer)
            else:
                tenant.write(fuzzer.randbytes(fuzzer.randrange(64)))
            check()
    print(dict(counts))
    assert 0 < counts["evicted"] < counts["sent"] / 5


def _settle_in(tenant, fuzzer):
    """Gives the fuzzer live handles, and a launch that would run."""
    context = tenant.call("aclrtSetDevice", 0).context
    (stream,) = tenant.call("aclrtCreateStream", context=context).results
    tenant.call("aclrtCreateEvent", context=context)
    (block,) = tenant.call("aclrtMalloc", 4096, 0, context=context).results
    tenant.send(Compile(0, ADD))
    kernel = tenant.reply(0).results[0]
    _learn(tenant, fuzzer)
    return context, messages.Launch(stream, kernel, block.to_bytes(8, "little") * 3, b"")


def _learn(tenant, fuzzer):
    replies = [each for each in tenant.heard if type(each) is messages.Reply]
    found = [value for each in replies for value in (each.context, *each.results)]
    fuzzer.numbers += {each for each in found if type(each) is int} - {*fuzzer.numbers}
    tenant.heard.clear()


def _command(fuzzer, context, launch_):
    (kind,) = fuzzer.choices(["call", "launch", "compile", "any"], [20, 3, 5, 1])
    if kind == "any":
        return fuzzer.message(fuzzer.choice([messages.MESSAGES, get_args(messages.Request)]))
    ticket = fuzzer.getrandbits(32)
    if kind == "call":
        function = fuzzer.randrange(len(CALLS))
        arguments = tuple(map(fuzzer.typed, _HANDLERS[function][1]))
        request = messages.Call(ticket, function, context, arguments)
    elif kind == "launch":
        scalars = fuzzer.choice([b"", fuzzer.damage(msgpack.packb([1, 2.0]))[:64]])
        request = launch_._replace(scalars=scalars)
        request = fuzzer.choice([request, together([request] * 3)])
    else:
        request = _compile(fuzzer, ticket, launch_.kernel)
    packed = CODEC.encode(request)
    return fuzzer.damage(packed) if fuzzer.random() < 0.05 else packed


def _compile(fuzzer, ticket, kernel):
    def tensors():
        odd = VECTOR._replace(dtype=fuzzer.randrange(13), dims=fuzzer.typed(tuple[int, ...]))
        return fuzzer.choices([VECTOR, odd], [3, 1], k=fuzzer.randrange(4))

    interface = fuzzer.choice(list(messages.Interface))
    signature = fuzzer.choice(ACLOP if interface == messages.Interface.ACLOP else ACLNN)
    names = fuzzer.choices([each.name for each in signature.parameters] or [""], k=2)
    attributes = [
        AttributeSpec(name, (fuzzer.anything(),)) for name in names[: fuzzer.randrange(3)]
    ]
    spec = KernelSpec(interface, signature.name, tensors(), tensors()[:1], attributes)
    form = fuzzer.choices(list(Form), [4, 1, 1, 1, 1])[0]
    if form == Form.IMAGE:
        return Compile(ticket, fuzzer.damage(RESIZE), form)
    if form in (Form.PACKED, Form.MODEL):
        packed = msgpack.packb(spec)
        return Compile(ticket, fuzzer.damage(packed) if fuzzer.random() < 0.2 else packed, form)
    text = bytearray(JSON_TEXTS[form])
    at = fuzzer.randrange(len(text))
    text[at : at + 1] = fuzzer.choice([b"", b"-1", b"null", b"[]", b"1e999", b"[" * 5000, b"\xff"])
    return Compile(ticket, bytes(text), form, (kernel,) * (form == Form.OUTLINE))
