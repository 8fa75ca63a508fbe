"""Which stretches of a capture are marked to be fused into super kernels."""

from bisect import bisect_right
from operator import itemgetter

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import SCOPE_DEPTH

from ...scheduler.pacing import Task, emptying

Scope = bytes | None
"""A scope with no name keeps its commands out of any kernel."""


class Scopes:
    """A scope holds what any stream of the capture queues between its marks."""

    def __init__(self) -> None:
        self._open: list[Scope] = []
        self._stretches: list[tuple[int, Scope]] = [(0, b"")]
        """Where each starts, and its scope. The empty name stands for none."""
        self._has_names = False

    def begin(self, scope: Scope, position: int) -> None:
        if len(self._open) == SCOPE_DEPTH:
            raise AclError(Code.INVALID_PARAM, f"at most {SCOPE_DEPTH} scopes can be open at once")
        self._open.append(scope)
        self._has_names |= scope is not None
        self._mark(position)

    def end(self, scope: Scope, position: int) -> None:
        if scope not in self._open:
            raise AclError(Code.INVALID_PARAM, f"the scope {_show(scope)} has not begun")
        self._open.remove(scope)
        self._mark(position)

    def check_closed(self) -> None:
        if self._open:
            raise AclError(Code.INVALID_PARAM, f"the scope {_show(self._open[0])} never ended")

    def stretch(self, position: int) -> tuple[bool, int | None]:
        """Whether to fuse there, and up to where. With no named scope, the whole model is one."""
        index = bisect_right(self._stretches, position, key=itemgetter(0))
        scope = self._stretches[index - 1][1]
        end = self._stretches[index][0] if index < len(self._stretches) else None
        return bool(scope) or (scope == b"" and not self._has_names), end

    def empty(self) -> Task:
        return emptying(self._stretches)

    def _mark(self, position: int) -> None:
        scope = None if None in self._open else next(iter(self._open), b"")
        if self._stretches[-1][0] == position:
            self._stretches.pop()
        if not self._stretches or self._stretches[-1][1] != scope:
            self._stretches.append((position, scope))


def _show(scope: Scope) -> str:
    return "with no name" if scope is None else repr(scope.decode(errors="replace"))
