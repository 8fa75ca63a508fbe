"""Marking scopes in a capture, and fusing them."""

from collections.abc import Sequence
from functools import partial

from npumux_protocol.codes import AclError, Code
from npumux_protocol.fusion import Outline
from npumux_protocol.limits import SCOPE_NAME_BYTES, SCOPE_NAMES

from ...compiler.kernel import Kernel
from ...effects import Compute
from ...scheduler.pacing import Task
from ..streams.capture import capture_of
from ..streams.replay import Replay
from .caller import Caller
from .capture import complete
from .dispatch import serves

LAUNCHES_A_KERNEL = 1024
"""The shim asks for one kernel at a time, so that a long model never holds the loop."""
ADDRESSES_A_KERNEL = 8192


@serves("aclskScopeBegin")
def begin_scope(caller: Caller, is_named: bool, name: bytes, handle: int) -> None:
    scope, capture = _scope(caller, is_named, name), capture_of(caller.own_stream(handle))
    if capture is not None:
        capture.replay.scopes.begin(scope, len(capture.replay.commands))


@serves("aclskScopeEnd")
def end_scope(caller: Caller, is_named: bool, name: bytes, handle: int) -> None:
    scope, capture = _scope(caller, is_named, name), capture_of(caller.own_stream(handle))
    if capture is not None:
        capture.replay.scopes.end(scope, len(capture.replay.commands))


def _scope(caller: Caller, is_named: bool, name: bytes) -> bytes | None:
    if not is_named:
        return None
    if not 0 < len(name) <= SCOPE_NAME_BYTES:
        raise AclError(Code.INVALID_PARAM, f"a scope's name has from 1 to {SCOPE_NAME_BYTES} bytes")
    names = caller.tenant.options.scope_names
    if name not in names and len(names) == SCOPE_NAMES:
        raise AclError(Code.INVALID_PARAM, f"a process has at most {SCOPE_NAMES} names of scopes")
    return names.setdefault(name, name)


@serves("aclskOptimize")
def optimize(caller: Caller, handle: int, syncs_all: bool, start: int) -> int:
    """Fuses the launches from `start` on that belong together. Gives the next start, or zero."""
    replay = complete(caller, handle)
    _check_idle(replay)
    replay.scopes.check_closed()
    start = min(max(start, 0), len(replay.commands))
    launches, end = _run_from(replay, start)
    following = end if end < len(replay.commands) else 0
    caller.tenant.process.charge(len(launches) // 4)
    if len(launches) > 1 and not syncs_all:
        caller.is_deferred = True
        caller.tenant.process.run(_compiling(caller, replay, start, launches, following))
    return following


def _compiling(
    caller: Caller, replay: Replay, start: int, launches: Sequence[Compute], following: int
) -> Task:
    """Has the launches compiled as one kernel, puts that in their place, and answers the call."""
    tenant, outline = caller.tenant, Outline[Kernel, int, int]()
    for each in launches:
        operands = [outline.tensor(address) for address in memoryview(each.addresses).cast("Q")]
        outline.add(each.kernel, operands, each.scalars)
        yield 2 + len(operands) // 8

    def fusing(result: Kernel | AclError) -> Task:
        try:
            if isinstance(result, AclError):
                raise result
            _check_idle(complete(caller, replay.handle))
        except AclError as error:
            caller.answer(error)
        else:
            yield from replay.fuse(start, launches, result, [*outline.tensors], tenant.frees)
            caller.answer(following)

    cache, parts = tenant.machine.kernels, [*outline.kernels]
    look_up = partial(cache.fusion, tenant.account.uid, parts, outline.encode())
    tenant.kernels.obtain(caller.ticket, look_up, lambda result: tenant.process.run(fusing(result)))
    yield len(launches)


def _run_from(replay: Replay, start: int) -> tuple[Sequence[Compute], int]:
    """The launches that fuse from there, and where to look next. Any other command ends them."""
    is_fusing, end = replay.scopes.stretch(start)
    end = min(end or len(replay.commands), replay.next_external(start))
    if not is_fusing:
        return (), end
    launches: list[Compute] = []
    addresses = 0
    for command in replay.commands[start : min(end, start + LAUNCHES_A_KERNEL)]:
        if (
            type(command) is not Compute
            or command.kernel.is_fused
            or addresses > ADDRESSES_A_KERNEL
        ):
            break
        launches.append(command)
        addresses += len(command.kernel.spans)
    return launches, start + max(len(launches), 1)


def _check_idle(replay: Replay) -> None:
    if replay.latest.is_pending:
        raise AclError(Code.RT_MODEL_RUNNING, "the model is running (synchronise its stream first)")
