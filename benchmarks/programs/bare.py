"""The baselines: two Python processes with nothing between them but ZeroMQ and msgpack."""

import os
import sys
import time
from math import isqrt
from statistics import median

import msgpack
import zmq

ECHOES = 3_000
MESSAGES = 200_000

_FIELDS = 3, bytes(24), b""
_LAUNCH = (14, (1 << 44, *_FIELDS))
_ADDRESS = f"ipc://{os.environ['NPUMUX_DIR']}/bare"
_pack = msgpack.Packer().pack


def echo() -> float:
    is_server = os.fork() == 0
    socket = zmq.Context().socket(zmq.ROUTER if is_server else zmq.DEALER)
    if is_server:
        socket.bind(_ADDRESS)
        for _ in range(ECHOES):
            socket.send(socket.recv(), int(zmq.SNDMORE))
            socket.send(_pack(msgpack.unpackb(socket.recv())))
        socket.context.destroy()
        sys.exit()
    socket.connect(_ADDRESS)
    times = []
    for _ in range(ECHOES):
        start = time.perf_counter()
        socket.send(_pack(_LAUNCH))
        msgpack.unpackb(socket.recv())
        times.append(time.perf_counter() - start)
    os.wait()
    return median(times)


def one_way(group: int = 1) -> float:
    """Seconds for each launch. A group has a list for each field, as the shim's batches do."""
    message = _LAUNCH if group == 1 else (15, (1 << 44, *([each] * group for each in _FIELDS)))
    count = MESSAGES // isqrt(group)
    done, hold = os.pipe()
    is_sender = os.fork() == 0
    socket = zmq.Context().socket(zmq.PUSH if is_sender else zmq.PULL)
    if is_sender:
        socket.connect(_ADDRESS)
        for _ in range(count + 1):
            socket.send(_pack(message))
        # Were it to hang up first, the receiver would drop what it had yet to read.
        os.close(hold)
        os.read(done, 1)
        sys.exit()
    socket.bind(_ADDRESS)
    socket.recv()
    start = time.perf_counter()
    for _ in range(count):
        msgpack.unpackb(socket.recv())
    seconds = time.perf_counter() - start
    os.close(hold)
    os.wait()
    return seconds / (count * group)


if __name__ == "__main__":
    print({"echo": echo, "one-way": one_way}[sys.argv[1]](*map(int, sys.argv[2:])))
