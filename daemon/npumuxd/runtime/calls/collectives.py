"""HCCL's collectives, sends and receives. Each checks its arguments, and queues a plan."""

from collections.abc import Sequence
from itertools import accumulate

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code, HcclResult
from npumux_protocol.hccl import SUPPORT, HcclType, Reduction
from npumux_protocol.limits import GROUPED_CALLS, OPEN_GROUPS

from ..collectives import plans
from ..collectives.memberships import Collective, Group
from ..collectives.plans import Buffer, Phase, Plan, Terms, shares
from .caller import Caller, invalid
from .communicators import await_ranks, membership_of
from .dispatch import serves

_ITEM = layout("HcclSendRecvItem")
_TYPES, _REDUCTIONS = {*HcclType}, {*Reduction}


class Rank:
    """The calling rank, with the stream that it has named."""

    def __init__(self, caller: Caller, comm: int, stream: int) -> None:
        self._caller = caller
        self._membership = communicator, member = membership_of(caller, comm)
        self._stream = caller.open_queue(stream)
        self.rank, self.ranks = member.rank, communicator.size
        if self._stream.device != member.device:
            raise invalid(
                f"the communicator is on device {member.device}, but the stream is on device "
                f"{self._stream.device}"
            )

    def terms(
        self,
        function: str,
        count: int | None,
        dtype: int,
        reduction: int | None = None,
        root: int | None = None,
    ) -> Terms:
        chip = self._caller.tenant.machine.config.chip
        if dtype not in _TYPES:
            raise invalid(f"{dtype} is not an HcclDataType")
        if reduction is not None and reduction not in _REDUCTIONS:
            raise invalid(f"{reduction} is not an HcclReduceOp")
        if (types := SUPPORT[chip.architecture].get(function)) is None:
            raise AclError(Code.RT_FEATURE_NOT_SUPPORT, f"the {chip.name} has no {function}")
        if dtype not in types or (reduction is not None and reduction not in types[dtype]):
            kind = f"{Reduction(reduction).name} of " if dtype in types and reduction else ""
            message = f"on the {chip.name}, {function} takes no {kind}{HcclType(dtype).name}"
            raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
        if root is not None:
            self.check_rank("root", root)
        if count is not None and count < 0:
            raise invalid(f"the count is {count}")
        return Terms(function, count, dtype, reduction, root)

    def check_rank(self, name: str, rank: int) -> None:
        if not 0 <= rank < self.ranks:
            raise invalid(f"{name} is {rank}, but ranks go from 0 to {self.ranks - 1}")

    def buffer(self, name: str, address: int, size: int) -> Buffer:
        if not size:
            return Buffer(address, 0)
        if not address:
            raise AclError(HcclResult.E_PTR, f"{name} is null")
        block = self._caller.tenant.allocator.find(address, size) if size > 0 else None
        if block is None:
            raise invalid(f"{name} is not {size} bytes of this process's device memory")
        if block.location != self._stream.device and not block.is_import:
            raise invalid(f"{name} is not in the memory of device {self._stream.device}")
        return Buffer(address, size)

    def even(self, name: str, address: int, terms: Terms) -> list[Buffer]:
        """A buffer that has a share for each rank."""
        self.buffer(name, address, terms.size * self.ranks)
        return shares(address, terms.size, self.ranks)

    def uneven(self, name: str, address: int, numbers: Sequence[int], terms: Terms) -> list[Buffer]:
        """The same, where the numbers are each share's count and then each one's displacement."""
        if len(numbers) != 2 * self.ranks:
            raise invalid(f"{name} needs a count and a displacement for each rank")
        item, pairs = (
            terms.item_bytes,
            zip(numbers[: self.ranks], numbers[self.ranks :], strict=True),
        )
        return [
            self.buffer(
                f"{name}'s share for rank {rank}", address and address + at * item, n * item
            )
            for rank, (n, at) in enumerate(pairs)
        ]

    def pair(self, function: str, address: int, count: int, dtype: int, peer: int) -> Plan:
        terms, is_send = self.terms(function, count, dtype), function == "HcclSend"
        self.check_rank("the other rank", peer)
        buffer = self.buffer("sendBuf" if is_send else "recvBuf", address, terms.size)
        pair = (self.rank, peer) if is_send else (peer, self.rank)
        return Plan(terms, [plans.broadcast(buffer, int(not is_send), 0)], pair)

    def submit_uneven(self, terms: Terms, phase: Phase) -> None:
        plan = Plan(terms, [phase], is_uneven=True)
        sent, wanted = plans.offered(plan, self.rank), plans.expected(plan, self.rank)
        if sent != wanted:
            raise invalid(f"this rank sends itself {sent} elements, but expects {wanted}")
        self.submit(plan)

    def submit(self, *wanted: Plan) -> None:
        """As on the chip, a call with a count of 0 does nothing, and meets no other rank."""
        caller, tenant = self._caller, self._caller.tenant
        calls = [
            Collective(
                self._membership,
                each,
                tenant.allocator.epoch,
                tenant.check.operation(each.terms.function) if tenant.check else None,
            )
            for each in wanted
            if each.terms.elements != 0
        ]
        group = tenant.hccl.groups.get(caller.thread)
        if group is not None:
            if group.size + len(calls) > GROUPED_CALLS:
                raise AclError(Code.RT_OVER_LIMIT, f"a group holds at most {GROUPED_CALLS} calls")
            group.size += len(calls)
            group.calls.setdefault(self._stream.handle, []).extend(calls)
        elif calls:
            tenant.hccl.submit(self._stream, calls)
        caller.wait_for_room(self._stream)


@serves("HcclAllReduce")
def all_reduce(
    caller: Caller, send: int, receive: int, count: int, dtype: int, op: int, comm: int, stream: int
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclAllReduce", count, dtype, op)
    own.buffer("sendBuf", send, terms.size)
    own.buffer("recvBuf", receive, terms.size)
    own.submit(plans.all_reduce(terms, send, receive, own.rank, own.ranks))


@serves("HcclReduce")
def reduce(
    caller: Caller,
    send: int,
    receive: int,
    count: int,
    dtype: int,
    op: int,
    root: int,
    comm: int,
    stream: int,
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclReduce", count, dtype, op, root)
    own.buffer("sendBuf", send, terms.size)
    own.buffer("recvBuf", receive, terms.size * (own.rank == root))
    own.submit(plans.reduce(terms, send, receive, own.rank, own.ranks))


@serves("HcclBroadcast")
def broadcast(
    caller: Caller, address: int, count: int, dtype: int, root: int, comm: int, stream: int
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclBroadcast", count, dtype, root=root)
    buffer = own.buffer("buf", address, terms.size)
    own.submit(Plan(terms, [plans.broadcast(buffer, own.rank, root)]))


@serves("HcclScatter")
def scatter(
    caller: Caller,
    send: int,
    receive: int,
    count: int,
    dtype: int,
    root: int,
    comm: int,
    stream: int,
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclScatter", count, dtype, root=root)
    sources = own.even("sendBuf", send, terms) if own.rank == root else shares(0, 0, own.ranks)
    target = own.buffer("recvBuf", receive, terms.size)
    own.submit(Plan(terms, [plans.scatter(sources, target, own.rank, root)]))


@serves("HcclAllGather")
def all_gather(
    caller: Caller, send: int, receive: int, count: int, dtype: int, comm: int, stream: int
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclAllGather", count, dtype)
    source, targets = own.buffer("sendBuf", send, terms.size), own.even("recvBuf", receive, terms)
    own.submit(Plan(terms, [plans.all_gather(source, targets)]))


@serves("HcclAllGatherV")
def all_gather_uneven(
    caller: Caller,
    send: int,
    count: int,
    receive: int,
    numbers: tuple[int, ...],
    dtype: int,
    comm: int,
    stream: int,
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclAllGatherV", None, dtype)
    source = own.buffer("sendBuf", send, count * terms.item_bytes)
    targets = own.uneven("recvBuf", receive, numbers, terms)
    own.submit_uneven(terms, plans.all_gather(source, targets))


@serves("HcclReduceScatter")
def reduce_scatter(
    caller: Caller, send: int, receive: int, count: int, dtype: int, op: int, comm: int, stream: int
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclReduceScatter", count, dtype, op)
    sources, target = own.even("sendBuf", send, terms), own.buffer("recvBuf", receive, terms.size)
    own.submit(Plan(terms, [plans.reduce_scatter(sources, target, own.rank)]))


@serves("HcclReduceScatterV")
def reduce_scatter_uneven(
    caller: Caller,
    send: int,
    numbers: tuple[int, ...],
    receive: int,
    count: int,
    dtype: int,
    op: int,
    comm: int,
    stream: int,
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclReduceScatterV", None, dtype, op)
    sources = own.uneven("sendBuf", send, numbers, terms)
    target = own.buffer("recvBuf", receive, count * terms.item_bytes)
    own.submit_uneven(terms, plans.reduce_scatter(sources, target, own.rank))


@serves("HcclAlltoAll")
def all_to_all(
    caller: Caller,
    send: int,
    count: int,
    dtype: int,
    receive: int,
    receive_count: int,
    receive_type: int,
    comm: int,
    stream: int,
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclAlltoAll", count, _one_type(dtype, receive_type))
    if count != receive_count:
        raise invalid(f"sendCount is {count}, but recvCount is {receive_count}")
    sources, targets = own.even("sendBuf", send, terms), own.even("recvBuf", receive, terms)
    own.submit(Plan(terms, [plans.all_to_all(sources, targets, own.rank)]))


@serves("HcclAlltoAllV")
def all_to_all_uneven(
    caller: Caller,
    send: int,
    receive: int,
    numbers: tuple[int, ...],
    dtype: int,
    receive_type: int,
    comm: int,
    stream: int,
) -> None:
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclAlltoAllV", None, _one_type(dtype, receive_type))
    sources = own.uneven("sendBuf", send, numbers[: 2 * own.ranks], terms)
    targets = own.uneven("recvBuf", receive, numbers[2 * own.ranks :], terms)
    own.submit_uneven(terms, plans.all_to_all(sources, targets, own.rank))


@serves("HcclAlltoAllVC")
def all_to_all_by_matrix(
    caller: Caller,
    send: int,
    receive: int,
    matrix: tuple[int, ...],
    dtype: int,
    receive_type: int,
    comm: int,
    stream: int,
) -> None:
    """A row of the matrix is what one rank sends. The shares in a buffer follow one another."""
    own = Rank(caller, comm, stream)
    terms = own.terms("HcclAlltoAllVC", None, _one_type(dtype, receive_type))
    row, column = matrix[own.rank * own.ranks :][: own.ranks], matrix[own.rank :: own.ranks]
    sources = own.uneven("sendBuf", send, (*row, 0, *accumulate(row[:-1])), terms)
    targets = own.uneven("recvBuf", receive, (*column, 0, *accumulate(column[:-1])), terms)
    own.submit_uneven(terms, plans.all_to_all(sources, targets, own.rank))


@serves("HcclBarrier")
def barrier(caller: Caller, comm: int, stream: int) -> None:
    Rank(caller, comm, stream).submit(plans.barrier())


@serves("HcclSend")
def send(
    caller: Caller, address: int, count: int, dtype: int, peer: int, comm: int, stream: int
) -> None:
    _submit_pair(caller, comm, stream, "HcclSend", address, count, dtype, peer)


@serves("HcclRecv")
def receive(
    caller: Caller, address: int, count: int, dtype: int, peer: int, comm: int, stream: int
) -> None:
    _submit_pair(caller, comm, stream, "HcclRecv", address, count, dtype, peer)


@serves("HcclBatchSendRecv")
def batch(caller: Caller, items: tuple[bytes, ...], comm: int, stream: int) -> None:
    own, wanted = Rank(caller, comm, stream), []
    if len(items) > GROUPED_CALLS:
        raise AclError(Code.RT_OVER_LIMIT, f"a batch holds at most {GROUPED_CALLS} items")
    for kind, address, count, dtype, peer in (_ITEM.unpack(each).values() for each in items):
        if kind not in (0, 1):
            raise invalid(f"sendRecvType is {kind}, not HCCL_SEND or HCCL_RECV")
        wanted.append(own.pair(("HcclSend", "HcclRecv")[kind], address, count, dtype, peer))
    own.submit(*wanted)


@serves("HcclGroupStart")
def start_group(caller: Caller) -> None:
    groups = caller.tenant.hccl.groups
    if caller.thread not in groups and len(groups) == OPEN_GROUPS:
        raise AclError(Code.RT_OVER_LIMIT, f"{OPEN_GROUPS} threads have a group open")
    groups.setdefault(caller.thread, Group()).depth += 1


@serves("HcclGroupEnd")
def end_group(caller: Caller) -> None:
    """The calls of each stream go on side by side, so none of them can hold up another."""
    tenant = caller.tenant
    if (group := tenant.hccl.groups.get(caller.thread)) is None:
        raise invalid("this thread has not called HcclGroupStart")
    group.depth -= 1
    if group.depth:
        return
    del tenant.hccl.groups[caller.thread]
    refusal = None
    for handle, calls in group.calls.items():
        try:
            tenant.hccl.submit(caller.stream(handle), calls)
        except AclError as error:
            refusal = refusal or (error.code, error.message)
    if refusal is not None:
        raise AclError(*refusal)
    if group.joined:
        await_ranks(caller, group.joined, None)


def _submit_pair(
    caller: Caller,
    comm: int,
    stream: int,
    function: str,
    address: int,
    count: int,
    dtype: int,
    peer: int,
) -> None:
    own = Rank(caller, comm, stream)
    if peer == own.rank and caller.thread not in caller.tenant.hccl.groups:
        raise invalid("a rank can send to itself only in a batch or a group")
    own.submit(own.pair(function, address, count, dtype, peer))


def _one_type(send_type: int, receive_type: int) -> int:
    if send_type != receive_type:
        raise invalid(f"sendType is {send_type}, but recvType is {receive_type}")
    return send_type
