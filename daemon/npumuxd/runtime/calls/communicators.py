"""Making, asking about and destroying HCCL's communicators."""

import struct
from collections.abc import Callable, Hashable, Sequence
from hashlib import sha256
from typing import NamedTuple

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code, HcclResult, unsupported
from npumux_protocol.hccl import CONFIG_MAGIC, NAME_BYTES, RESULTS, ROOT_INFO_BYTES
from npumux_protocol.messages import Advisory

from ...scheduler.pacing import Task
from ...scheduler.stream import Failure
from ..collectives import rank_tables
from ..collectives.communicators import Communicator
from ..collectives.members import Timeouts
from ..collectives.memberships import Membership
from ..collectives.watchdog import connect_timeout
from ..streams.host_waits import block_until
from .caller import SECOND, Caller, Result, invalid, look_up
from .dispatch import serves

_CONFIG = layout("HcclCommConfig")
_CONFIG_HEAD = struct.Struct("QI")
_ROOT_PREFIX = b"npumux "
_CONNECT_GRACE_SECONDS = 20
"""What the vendor adds to `HCCL_CONNECT_TIMEOUT`."""


class Options(NamedTuple):
    name: str
    timeouts: Timeouts


def membership_of(caller: Caller, handle: int) -> Membership:
    return look_up(caller.tenant.hccl.by_handle, handle, "communicator")


@serves("HcclGetRootInfo")
def get_root_info(caller: Caller) -> bytes:
    tenant, daemon_id = caller.tenant, caller.tenant.machine.communicators.daemon_id
    _ = caller.context
    key = b"%b%b %x" % (_ROOT_PREFIX, daemon_id, tenant.process.new_handle())
    tenant.hccl.open_root(key)
    return key.ljust(ROOT_INFO_BYTES, b"\0")


@serves("HcclCommInitRootInfoConfig")
def init_from_root_info(
    caller: Caller, size: int, root: bytes, rank: int, config: bytes, connect: bytes, execute: bytes
) -> Result:
    options, directory = _options(config, connect, execute), caller.tenant.machine.communicators
    key, scheduler = root.partition(b"\0")[0], caller.tenant.process.scheduler
    if not key.startswith(_ROOT_PREFIX):
        raise invalid("rootInfo was not filled in by HcclGetRootInfo")
    if not key.startswith(_ROOT_PREFIX + directory.daemon_id):
        message = (
            "rootInfo comes from another npumux daemon, and all ranks must use one "
            "(start the launcher, and not each rank, with npumux run)"
        )
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
    communicator = directory.forming.get(key)
    if communicator is None or communicator.uid != caller.tenant.account.uid:
        raise invalid("rootInfo has been used, is another user's, or its process has ended")
    if cause := communicator.complete.cancellation:
        raise AclError(cause.code, cause.message)
    try:
        handle = _join(caller, communicator, size, rank, caller.context.device, options)
    except AclError as error:
        message = f"rank {rank} could not join: {error.message}"
        communicator.give_up(scheduler, Failure(Code.RT_SUSPECT_REMOTE_ERROR, message))
        raise
    if group := caller.tenant.hccl.groups.get(caller.thread):
        group.joined.append(membership_of(caller, handle))
        return handle
    await_ranks(caller, [membership_of(caller, handle)], handle, lambda: _undo(caller, [handle]))
    return None


@serves("HcclCommInitClusterInfoConfig")
def init_from_rank_table(
    caller: Caller, table: bytes, rank: int, config: bytes, connect: bytes, execute: bytes
) -> int:
    """The ranks find each other by the table's text. The call does not wait for them."""
    options, device = _options(config, connect, execute), caller.context.device
    caller.tenant.process.charge(len(table) // 256)
    devices = rank_tables.devices_by_rank(table)
    if 0 <= rank < len(devices) and devices[rank] != device:
        raise invalid(
            f"the rank table puts rank {rank} on device {devices[rank]}, but this thread's "
            f"context is on device {device}"
        )
    job = caller.tenant.process.settings.job
    key = caller.tenant.account.uid, job, sha256(table).digest(), options.name
    return _join_by_key(caller, key, len(devices), rank, device, options)


@serves("HcclCreateSubCommConfig")
def create_sub_communicator(
    caller: Caller,
    handle: int,
    ranks: tuple[int, ...],
    number: int,
    rank: int,
    config: bytes,
    connect: bytes,
    execute: bytes,
) -> int:
    parent, member = membership_of(caller, handle)
    options = _options(config, connect, execute)
    if len(set(ranks)) < len(ranks) or not all(0 <= each < parent.size for each in ranks):
        raise invalid(f"rankIds must be different ranks from 0 to {parent.size - 1}")
    if not 0 <= rank < len(ranks) or ranks[rank] != member.rank:
        raise invalid(f"subCommRankId must be the place of this rank, {member.rank}, in rankIds")
    key = parent, ranks, number
    handle = _join_by_key(caller, key, len(ranks), rank, member.device, options)
    if (made := membership_of(caller, handle).communicator).absent_ranks:
        made.candidates = [*map(parent.members.get, ranks)]
    return handle


@serves("HcclCommInitAll")
def init_all(
    caller: Caller, device_ids: tuple[int, ...], config: bytes, connect: bytes, execute: bytes
) -> None:
    tenant, options = caller.tenant, _options(config, connect, execute)
    devices = [*map(caller.device, device_ids)]
    if not devices or len(set(devices)) < len(devices):
        raise invalid("devices must list at least one device, and none twice")
    communicator = Communicator(tenant.machine.communicators, None, tenant.account.uid)
    own_context = caller.context_handle

    def joining() -> Task:
        handles: list[int] = []
        try:
            for rank, device in enumerate(devices):
                if tenant.process.has_left:
                    return
                if device not in tenant.contexts.resources:
                    caller.enter_default_context(device)
                    tenant.contexts.references[device] += 1
                    caller.context_handle = own_context
                handles.append(_join(caller, communicator, len(devices), rank, device, options))
                yield 8
        except AclError as error:
            _undo(caller, handles)
            caller.answer(error.with_traceback(None))
        else:
            caller.answer((tuple(handles),))

    caller.is_deferred = True
    tenant.process.run(joining())


@serves("HcclCommDestroy")
def destroy(caller: Caller, handle: int) -> None:
    membership_of(caller, handle)
    caller.after([caller.tenant.hccl.destroy(handle)], lambda: None)


@serves("HcclGetRankSize")
def get_rank_size(caller: Caller, handle: int) -> int:
    return membership_of(caller, handle).communicator.size


@serves("HcclGetRankId")
def get_rank_id(caller: Caller, handle: int) -> int:
    return membership_of(caller, handle).member.rank


@serves("HcclGetCommName")
def get_name(caller: Caller, handle: int) -> bytes:
    return membership_of(caller, handle).communicator.given_name.encode()[: NAME_BYTES - 1]


@serves("HcclGetCommAsyncError")
def get_async_error(caller: Caller, handle: int) -> int:
    """The result is only a code, so the cause goes to the program's standard error, once."""
    member = membership_of(caller, handle).member
    if member.error is None:
        return 0
    if not member.is_error_shown:
        member.is_error_shown = True
        caller.tenant.process.tell(Advisory(f"a collective failed: {member.error.message}"))
    return int(RESULTS.get(member.error.code, HcclResult.E_RUNTIME))


@serves("HcclSetConfig")
def set_config(caller: Caller, option: int, value: bytes) -> None:
    _check_option(option)
    if (determinism := int.from_bytes(value[:4], "little")) not in range(3):
        raise invalid(f"HCCL_DETERMINISTIC is 0, 1 or 2, not {determinism}")
    caller.tenant.hccl.determinism = determinism


@serves("HcclGetConfig")
def get_config(caller: Caller, option: int) -> bytes:
    _check_option(option)
    return struct.pack("i", caller.tenant.hccl.determinism)


def await_ranks(
    caller: Caller,
    memberships: Sequence[Membership],
    result: Result,
    undo: Callable[[], None] = lambda: None,
) -> None:
    """Answers the call once all ranks have joined these communicators, or one cannot form."""
    process, scheduler = caller.tenant.process, caller.tenant.process.scheduler
    communicators = [each.communicator for each in memberships]
    most_ns = max(each.member.timeouts.connect_ns for each in memberships)

    def time_out() -> None:
        for each in communicators:
            if absent := each.absent_ranks:
                each.give_up(scheduler, connect_timeout(each, absent, most_ns))

    def finish(cause: Failure | None) -> None:
        if cause is not None:
            undo()
        caller.answer(AclError(cause.code, cause.message) if cause else result)

    if pending := [each.complete for each in communicators if each.complete.is_pending]:
        alarm, unsettled = scheduler.call_later(process.account, most_ns, time_out), len(pending)

        def settle() -> None:
            nonlocal unsettled
            if not (unsettled := unsettled - 1):
                scheduler.alarms.cancel(alarm)

        for fence in pending:
            fence.listeners.append(settle)
    caller.is_deferred = True
    block_until(process, caller.ticket, [each.complete for each in communicators], finish)


def _undo(caller: Caller, handles: list[int]) -> None:
    for handle in handles:
        if handle in caller.tenant.hccl.by_handle:
            caller.tenant.hccl.destroy(handle)


def _join_by_key(
    caller: Caller, key: Hashable, size: int, rank: int, device: int, options: Options
) -> int:
    directory = caller.tenant.machine.communicators
    found = directory.forming.get(key) or Communicator(directory, key, caller.tenant.account.uid)
    handle = _join(caller, found, size, rank, device, options)
    if found.absent_ranks:
        directory.forming[key] = found
    return handle


def _join(
    caller: Caller, communicator: Communicator, size: int, rank: int, device: int, options: Options
) -> int:
    if not 0 <= rank < size:
        raise invalid(f"the rank is {rank}, but there are {size} ranks")
    if size > (devices := len(caller.tenant.machine.config.devices)):
        raise invalid(
            f"{size} ranks need a device each, but the daemon has {devices} "
            "(raise that with --devices)"
        )
    communicator.check_newcomer(size, rank, device)
    if not communicator.members:
        communicator.size = size
        communicator.given_name = options.name or f"comm_{caller.tenant.process.new_handle():x}"
    return caller.tenant.hccl.join(communicator, rank, device, options.timeouts)


def _options(config: bytes, connect: bytes, execute: bytes) -> Options:
    """A config's timeout comes before the environment's."""
    connect_seconds = _seconds("HCCL_CONNECT_TIMEOUT", connect, 120, 120, 7200)
    execute_seconds, name = _seconds("HCCL_EXEC_TIMEOUT", execute, 1836, 0, (1 << 31) - 1), ""
    if config:
        if len(config) < _CONFIG_HEAD.size or _CONFIG_HEAD.unpack_from(config)[1] != CONFIG_MAGIC:
            raise invalid("config has not been set up with HcclCommConfigInit")
        fields = _CONFIG.unpack(config)
        name, has_timeout = (
            fields["hcclCommName"],
            len(config) > _CONFIG.fields["hcclExecTimeOut"][0],
        )
        if has_timeout and fields["hcclExecTimeOut"] >= 0:
            execute_seconds = fields["hcclExecTimeOut"]
    connect_ns = round((connect_seconds + _CONNECT_GRACE_SECONDS) * SECOND)
    return Options(name, Timeouts(connect_ns, round(execute_seconds * SECOND)))


def _seconds(variable: str, text: bytes, default: int, least: int, most: int) -> float:
    try:
        if least <= (seconds := float(text.strip() or default)) <= most:
            return seconds
    except ValueError:
        pass
    shown = text.decode(errors="replace")
    raise invalid(f"{variable} is {shown!r:.40}: give seconds from {least} to {most} (EI0001)")


def _check_option(option: int) -> None:
    if option != 0:
        raise unsupported("any HcclConfig but HCCL_DETERMINISTIC")
