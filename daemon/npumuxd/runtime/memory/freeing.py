"""A free returns at once, so it must deal with the commands that still name the block."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING

from npumux_protocol.codes import Code
from npumux_protocol.messages import Discard

from ...effects import Compute
from ...scheduler.stream import Command, Failure, Point
from .allocator import Block

if TYPE_CHECKING:
    from ..tenant import Tenant


def free_block(tenant: Tenant, block: Block) -> None:
    """Those commands fail, and the block is not used again while an engine may be running one.

    A command in flight is replaced like the rest. If the engine has begun it, it is reported as
    finished and its replacement goes unseen. If not, it comes back and fails.
    """
    amended = []
    for stream in tenant.streams.values():
        if stream.queue and (failures := _failures(stream.queue, block)):
            commands = [failures.get(index, each) for index, each in enumerate(stream.queue)]
            stream.queue.clear()
            stream.queue.extend(commands)
            amended.append(stream)
            if stream.flight is not None and min(failures) < stream.flight.size:
                block.holds += 1
                stream.flight.listeners.append(partial(tenant.holding.release, block))
                tenant.machine.scheduler.pool.recall(stream.flight)
    for replay in tenant.replays.values():
        if _naming(replay.addresses, block):
            for index, failure in _failures(replay.commands, block).items():
                replay.commands[index] = failure
    tenant.holding.free(block)
    tenant.machine.scheduler.amended(amended)


def discard(tenant: Tenant, request: Discard) -> None:
    end_of = tenant.machine.scheduler.end_of
    if stream := tenant.streams.get(request.target):
        if stream is not stream.context.default_stream and not stream.is_discarded:
            stream.is_discarded = True
            _after([end_of(stream)], partial(tenant.close_stream, stream))
    elif event := tenant.events.get(request.target):
        tenant.close_event(event)
    elif context := tenant.contexts.get(request.target):
        is_default = context.handle == tenant.default_contexts.get(context.device)
        if not is_default and not context.is_discarded:
            context.is_discarded = True
            ends = [*map(end_of, list(context.streams.values()))]
            _after(ends, partial(tenant.close_context, context))
    elif (block := tenant.holding.blocks.get(request.target)) and block.lent_from is None:
        tenant.discard_block(block, request.streams)


def _after(points: list[Point], then: Callable[[], None]) -> None:
    while points and not points[-1].is_pending:
        points.pop()
    if points:
        points[-1].listeners.append(partial(_after, points, then))
    else:
        then()


def _failures(commands: Collection[Command | None], block: Block) -> dict[int, Failure]:
    naming = _naming({each.addresses for each in commands if type(each) is Compute}, block)
    return {
        index: Failure(
            Code.RT_AICORE_EXCEPTION,
            f"{each.kernel.name} names memory that was freed before it ran",
            each.origin,
        )
        for index, each in enumerate(commands if naming else ())
        if type(each) is Compute and each.addresses in naming
    }


def _naming(addresses: set[bytes], block: Block) -> set[bytes]:
    is_within = range(block.address, block.address + block.extent.size).__contains__
    return {each for each in addresses if any(map(is_within, memoryview(each).cast("Q")))}
