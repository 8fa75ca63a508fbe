"""torch_npu's tensors as operands: in their own memory, and on its current stream."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

from .._native import library
from .._native.errors import ArgumentError
from .._storage.storage import Storage, lender
from .._storage.streams import Context, Stream, this_thread
from .._tensors.host import is_on_npu
from .._tensors.specs import checked_spec
from .._tensors.tensor import Tensor, for_kernel
from .kernels import launch, operator_kernel

Run = TypeVar("Run", bound=Callable[..., Any])


class Lent(Storage):
    """The memory of a contiguous torch_npu tensor. PyTorch's allocator owns and frees it."""

    __slots__ = ("is_written", "owner")

    def __init__(self, owner: Any) -> None:
        super().__init__(0, is_for_kernel=True)
        self.owner, self.address, self.is_written = owner, owner.data_ptr(), False

    @property
    def block(self) -> int:
        address: int = self.owner.untyped_storage().data_ptr()
        return address

    def write_on(self, stream: Stream) -> None:
        self.is_written = True


def takes_torch_npu(run: Run) -> Run:
    """Let a `run` method take torch_npu tensors. If any operand is one, so are the results."""

    @wraps(run)
    def dispatch(self: object, *sides: Any, **named: Any) -> Any:
        if "torch_npu" in sys.modules:
            operands = (each for side in (*sides, *named.values()) for each in _members(side))
            if lent := {id(each): each for each in operands if is_on_npu(each)}:
                return _run_lent(partial(run, self), sides, named, lent)
        return run(self, *sides, **named)

    return cast(Run, dispatch)


def _members(side: Any) -> Sequence[Any]:
    if isinstance(side, Mapping):
        return [*side.values()]
    return side if isinstance(side, list | tuple) else ()


def _run_lent(
    run: Callable[..., list[Tensor]],
    sides: Sequence[Any],
    named: Mapping[str, Any],
    lent: Mapping[int, Any],
) -> list[Any]:
    if this_thread.scope:
        raise ArgumentError("torch_npu does not wait for a super kernel's block, so use a graph")
    device, *others = {each.device for each in lent.values()}
    if others:
        raise ArgumentError(f"the tensors are on both {device} and {others[0]}")
    dense = {key: each.detach().resolve_neg().contiguous() for key, each in lent.items()}
    this_thread.streams.append(_drained_stream(device))
    lender.allocate = partial(_allocate, device)
    try:
        storages = {key: Lent(each) for key, each in dense.items()}
        ours = {
            key: Tensor(checked_spec(each.shape, each.dtype), storages[key])
            for key, each in dense.items()
        }
        swap = partial(_swapped, ours)
        results = run(*map(swap, sides), **{name: swap(each) for name, each in named.items()})
        theirs = {id(ours[key]): each for key, each in lent.items()}
        answers = [theirs[id(each)] if id(each) in theirs else _as_torch(each) for each in results]
    finally:
        lender.allocate = None
        this_thread.streams.pop()
    for key, each in lent.items():
        if storages[key].is_written and each.data_ptr() != storages[key].address:
            each.detach().copy_(dense[key])
    return answers


def _swapped(ours: Mapping[int, Tensor], side: Any) -> Any:
    if isinstance(side, Mapping):
        return {name: ours.get(id(each), each) for name, each in side.items()}
    return [ours.get(id(each), each) for each in side] if _members(side) else side


def _drained_stream(device: Any) -> Stream:
    """torch_npu launches from a queue of its own, which it empties when asked for the handle."""
    return _stream(sys.modules["torch"].npu.current_stream(device).npu_stream, device.index)


@cache
def _stream(handle: int, device: int) -> Stream:
    return Stream._of(handle, Context(device, library.context_of(handle)))


def _allocate(device: Any, size: int) -> Storage:
    torch = sys.modules["torch"]
    block = torch.empty(size, dtype=torch.uint8, device=device)
    _drained_stream(device)  # Another thread may have queued the block's last use since.
    return Lent(block)


def _as_torch(result: Tensor) -> Any:
    if not isinstance(storage := result._storage, Lent):
        copy = for_kernel(result.spec)
        kernel = operator_kernel("Identity", "[]", (result.spec,), None)
        launch(kernel, [result.address, copy.address], [storage], [copy._storage])
        return _as_torch(copy)
    return storage.owner.view(getattr(sys.modules["torch"], result.dtype)).view(result.shape)
