"""Usage: python ray_cluster.py FOLDER. Two Ray nodes, each with a daemon, and what ran where.

Ray probes outside addresses, so this belongs in a network namespace of its own.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import ray

from rig.processes import NPUMUX, Daemon, eventually

RAY = Path(sys.executable).with_name("ray")
ADDRESS = "127.0.0.1:6379"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def whereabouts():
    """As Ray sees it, and as the daemon does."""
    import npumux
    from npumux_protocol import locations
    from npumux_tools.launch.tenancy import Daemon

    total = (npumux.tensor([1.0, 2.0]) * 3).numpy().sum()
    row = Daemon(node := locations.named_directory()).tenants()[os.getpid()]
    return {
        "node": node.name,
        "given": [*map(int, ray.get_runtime_context().get_accelerator_ids()["NPU"])],
        "used": [each.device for each in row.device_memory],
        "priority": row.priority,
        "pid": row.pid,
        "total": float(total),
    }


@ray.remote(num_cpus=0)
class Worker:
    def whereabouts(self):
        return whereabouts()

    def hog(self):
        import npumux

        npumux.run("Delay", [], microseconds=3_600_000_000)


def start_node(daemon, *flags):
    common = "--node-ip-address=127.0.0.1", "--num-cpus=2", "--object-store-memory=100000000"
    command = [NPUMUX, "run", "--", RAY, "start", "--disable-usage-stats", *common, *flags]
    environment = {**os.environ, "NPUMUX_DIR": str(daemon.directory)}
    subprocess.run(command, env=environment, stdout=sys.stderr, check=True)


def ask(*workers):
    return ray.get([each.whereabouts.remote() for each in workers])


def observe(daemons):
    eventually(lambda: len(ray.nodes()) == 2)
    seen = {"resources": ray.cluster_resources()}
    task = ray.remote(resources={"NPU": 1}, max_calls=1, scheduling_strategy="SPREAD")(whereabouts)
    seen["tasks"] = ray.get([task.remote() for _ in range(8)])

    whole = [Worker.options(resources={"NPU": 1}).remote() for _ in range(3)]
    seen["actors"] = ask(*whole)
    half = {"resources": {"NPU": 0.5}}
    batch = Worker.options(**half).remote()
    urgent = Worker.options(**half, runtime_env={"env_vars": {"NPUMUX_PRIORITY": "9"}}).remote()
    (seen["batch"],) = ask(batch)

    def row():
        return daemons[seen["batch"]["node"]].tenants()[seen["batch"]["pid"]]

    ray.get(batch.hog.remote())
    eventually(lambda: row().queued)
    (seen["urgent"],) = ask(urgent)
    return seen | {"preemptions": row().preemptions, "unfinished": row().queued}


def main(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    subprocess.run([RAY, "get-auth-token", "--generate"], stdout=subprocess.DEVNULL, check=True)
    with ExitStack() as stack:
        daemons = {name: stack.enter_context(Daemon(folder / name)) for name in ("a", "b")}
        start_node(daemons["a"], "--head", "--include-dashboard=false", f"--temp-dir={folder}")
        start_node(daemons["b"], f"--address={ADDRESS}")
        ray.init(ADDRESS, log_to_driver=False)
        stack.callback(ray.shutdown)
        (folder / "seen.json").write_text(json.dumps(observe(daemons)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
