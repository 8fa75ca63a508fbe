"""The process that compiles graphs, super kernels, large calls and other packages' operators.

These can take long or crash, so they are kept out of the daemon's loop. It runs as `python -m
npumuxd.engine.compile_process SOCKET_FD DAEMON_PID IS_SHARED`.
"""

import socket
import sys
from difflib import get_close_matches

from npumux_protocol.chip import CHIPS
from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import KernelSpec, Refused

from ..compiler.fusion import compile_fusion
from ..compiler.installed import compile_installed
from ..compiler.jobs import JOBS, OUTCOMES, Fuse, Job, LargeCall
from ..compiler.kernel import Blueprint
from ..compiler.operator import SIGNATURES, compile_operator
from ..plugins.operators import installed_names, installed_operator
from ..system import linux, packets


def main() -> None:
    fd, daemon_pid, is_shared = map(int, sys.argv[1:])
    linux.die_with_parent(daemon_pid)
    linux.name_process("npumux-compiler")
    if is_shared:
        linux.forbid_dumps()
    connection, joiner = socket.socket(fileno=fd), packets.Joiner()
    while packet := connection.recv(packets.PACKET_BYTES):
        if message := joiner.add(packet):
            for part in packets.split(_answer(JOBS.decode(message))):
                connection.send(part)


def _answer(job: Job) -> bytes:
    try:
        answer = OUTCOMES.encode(_compile(job))
        OUTCOMES.decode(answer)  # What the daemon could not read must fail here.
    except AclError as error:
        return OUTCOMES.encode(Refused(error.code, f"{error.message:.1000}"))
    except Exception as error:
        message = f"{getattr(job, 'name', 'the outline')} cannot be compiled: {error!r:.500}"
        return OUTCOMES.encode(Refused(Code.OP_LOAD_FAILED, message))
    return answer


def _compile(job: Job) -> Blueprint:
    if isinstance(job, Fuse):
        return compile_fusion(job.normal_form)
    if isinstance(job, LargeCall):
        spec = job.spec
        return compile_operator(SIGNATURES[spec.interface][spec.name], spec, CHIPS[job.chip_name])
    return _compile_by_name(job)


def _compile_by_name(spec: KernelSpec) -> Blueprint:
    if spec.name in installed_names():
        return compile_installed(installed_operator(spec.name).infer, spec)
    names = {
        name.lower(): name for name in (*SIGNATURES.get(spec.interface, ()), *installed_names())
    }
    alike = [names[each] for each in get_close_matches(spec.name[:80].lower(), names)]
    hint = f"the nearest: {', '.join(alike)}" if alike else "docs/reference/operators.md lists them"
    raise AclError(Code.OP_NOT_FOUND, f"npumux has no operator {spec.name!r:.80} ({hint})")


if __name__ == "__main__":
    main()
