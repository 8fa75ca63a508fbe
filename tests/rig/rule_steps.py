"""Follows a rule through `acl`."""

import ast
import ctypes
import mmap
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import acl

from . import pyacl
from .pyacl import D2H, EVENT_SYNC, H2D, ok
from .rules import HAVE_STATUS, Check


class Helpers:
    def __init__(self):
        self._pages, self._noted = [], 0

    def start(self):
        return pyacl.start()

    def config_file(self, text):
        fd = os.memfd_create("config")
        os.write(fd, text.encode())
        return f"/proc/self/fd/{fd}"

    def this_thread(self):
        return threading.get_ident()

    def said(self, words):
        message = acl.get_recent_err_msg()
        return message is not None and words in message

    def same_text(self, first, second):
        return first == second

    def pageable(self, size):
        self._pages.append(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
        return ctypes.addressof(ctypes.c_char.from_buffer(self._pages[-1]))

    def zeroed(self, size):
        address = ok(acl.rt.malloc(size, 0))
        ok(acl.rt.memset(address, size, 0, size))
        return address

    def on_device(self, device, attribute):
        return {"memAttr": attribute, "location": {"id": device, "type": 1}}

    def on_host(self):
        return {"memAttr": 2, "location": {"id": 0, "type": 0}}

    def peek(self, host):
        return ctypes.c_int64.from_address(host).value

    def poke(self, host, value):
        ctypes.c_int64.from_address(host).value = value

    def read(self, address):
        word = ctypes.c_int64()
        ok(acl.rt.memcpy(ctypes.addressof(word), 8, address, 8, D2H))
        return word.value

    def write(self, address, value):
        word = ctypes.c_int64(value)
        ok(acl.rt.memcpy(address, 8, ctypes.addressof(word), 8, H2D))

    def delay(self, stream, microseconds):
        return pyacl.launch("Delay", [], [], stream, microseconds=microseconds)

    def add(self, total, term, stream):
        desc = acl.create_tensor_desc(9, [1], 2)
        buffers = [acl.create_data_buffer(each, 8) for each in (total, term)]
        ok(acl.op.execute_v2("Add", [desc, desc], buffers, [desc], buffers[:1], 0, stream))

    def gate(self, stream):
        event = ok(acl.rt.create_event_with_flag(EVENT_SYNC))
        ok(acl.rt.stream_wait_event(stream, event))
        return event

    def open_gate(self, event):
        ok(acl.rt.record_event(event, ok(acl.rt.create_stream())))

    def fault(self, stream):
        event, address = self.gate(stream), self.zeroed(8)
        ok(acl.rt.memset_async(address, 8, 0, 8, stream))
        ok(acl.rt.free(address))
        self.open_gate(event)

    def copy_two(self, first_to, first_from, second_to, second_from, second_room, stream):
        place = {"id": 0, "type": 0}
        ends = [first_to, second_to], [8, second_room], [first_from, second_from], [8, 8]
        batch = (*ends, [{"dstLoc": place, "srcLoc": place}], [0])
        failed, status = (
            acl.rt.memcpy_batch(*batch) if stream < 0 else acl.rt.memcpy_batch_async(*batch, stream)
        )
        assert failed == (1 if status else -1)
        return status

    def exchange_mode(self, mode):
        return ok(acl.mdl_ri.capture_thread_exchange_mode(mode))

    def NOTE(self, digit):  # noqa: N802
        self._noted = 10 * self._noted + digit

    def NOTE_ERROR_CODE(self, info):  # noqa: N802
        self._noted += acl.rt.get_error_code_from_exception_info(info)

    def noted(self):
        return self._noted


def follow(rule):
    os.environ.update(rule.environment)
    helpers = Helpers()
    names = {name: getattr(helpers, name) for name in vars(Helpers) if not name.startswith("_")}
    for line in rule.lines:
        if line.is_elsewhere:
            with ThreadPoolExecutor(1) as thread:
                thread.submit(_run, line, names).result()
        else:
            _run(line, names)


def _run(line, names):
    for step in line.steps * line.repeats:
        if isinstance(step, Check):
            assert eval(step.condition, names), line.place
            continue
        arguments = [eval(ast.unparse(each), names) for each in step.arguments]
        function = step.function
        result = (attrgetter(function.python)(acl) if function else names[step.name])(*arguments)
        values = result if isinstance(result, tuple) else (result,)
        if function.returns in ("aclError", "int") if function else step.name in HAVE_STATUS:
            *values, status = values
            assert status == step.code, f"{line.place}: {acl.get_recent_err_msg()}"
        if step.targets:
            names.update(zip(step.targets, values, strict=True))
