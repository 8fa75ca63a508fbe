"""What one tenant's kernels cost the daemon.

A released kernel lives on in queued and captured commands, and finding the last of those would
cost every launch. So the tenant gets a copy that carries its charge, and is repaid when it goes.
"""

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import KERNEL_BYTES_PER_TENANT
from npumux_protocol.sizes import format_size

from ...compiler.kernel import Kernel

_OBJECT_BYTES = 1024
"""What even the smallest kernel takes, and each stage of one."""


class KernelBudget:
    def __init__(self) -> None:
        self.spent_bytes = 0

    def charge(self, size: int) -> "Charge":
        if self.spent_bytes + size > KERNEL_BYTES_PER_TENANT:
            raise AclError(
                Code.RT_OVER_LIMIT,
                f"this process's kernels take {format_size(KERNEL_BYTES_PER_TENANT)}, the most "
                "(destroy executors, graphs or captures, or synchronise)",
            )
        return Charge(self, size)

    def charge_for(self, kernel: Kernel) -> "Charge":
        return self.charge(kernel.size + _OBJECT_BYTES * (1 + len(kernel.stages)))


class Charge:
    """Counts some bytes against a budget for as long as this object lives."""

    __slots__ = ("_budget", "_size")

    def __init__(self, budget: KernelBudget, size: int) -> None:
        self._budget = budget
        self._size = size
        budget.spent_bytes += size

    def __del__(self) -> None:
        self._budget.spent_bytes -= self._size
