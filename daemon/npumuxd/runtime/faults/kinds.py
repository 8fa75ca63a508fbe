"""The faults that can be injected, and how the vendor's runtime reports each."""

from enum import StrEnum

from npumux_protocol.codes import Code

from ...scheduler.stream import Command, Failure, Nanoseconds


class Fault(StrEnum):
    """In order of gravity. A device that has several shows the gravest."""

    OOM = "oom"
    KERNEL = "kernel"
    HANG = "hang"
    ECC = "ecc"
    LOST = "lost"

    @property
    def stops_device(self) -> bool:
        return self in (Fault.ECC, Fault.LOST)


_REPORTS = {
    Fault.OOM: (Code.RT_MEMORY_ALLOCATION, "the device is out of memory", "out of memory"),
    Fault.KERNEL: (Code.RT_AICORE_EXCEPTION, "a kernel faulted", "aicore exception"),
    Fault.HANG: (Code.RT_AICORE_TIMEOUT, "a kernel hung, and timed out", "aicore timeout"),
    Fault.ECC: (
        Code.RT_HBM_MULTI_BIT_ECC_ERROR,
        "the device's memory has an error",
        "hbm Multi-bit ECC error",
    ),
    Fault.LOST: (Code.RT_LOST_HEARTBEAT, "the device is lost", "lost heartbeat"),
}
"""The code, our words, and the vendor's reason, which torch_npu looks for in the message."""

_ON_PURPOSE = "(npumux inject asked for that)"


def failure_of(fault: Fault, now: Nanoseconds, command: Command | None = None) -> Failure:
    code, what, reason = _REPORTS[fault]
    time = f", time us= {now // 1000}." * (fault is Fault.ECC)
    message = f"{what} {_ON_PURPOSE}, reason=[{reason}]{time}"
    return Failure(code, message, getattr(command, "origin", 0))


def is_injected(failure: Failure) -> bool:
    return _ON_PURPOSE in failure.message
