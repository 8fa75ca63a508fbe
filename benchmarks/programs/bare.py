"""The baselines: two Python processes with nothing between them but ZeroMQ and msgpack."""

import os
import sys
import time
from statistics import median

import msgpack
import zmq

ECHOES = 3_000
MESSAGES = 200_000

_LAUNCH = (14, (1 << 44, 3, bytes(24), b""))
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


def one_way() -> float:
    done, hold = os.pipe()
    is_sender = os.fork() == 0
    socket = zmq.Context().socket(zmq.PUSH if is_sender else zmq.PULL)
    if is_sender:
        socket.connect(_ADDRESS)
        for _ in range(MESSAGES + 1):
            socket.send(_pack(_LAUNCH))
        # Were it to hang up first, the receiver would drop what it had yet to read.
        os.close(hold)
        os.read(done, 1)
        sys.exit()
    socket.bind(_ADDRESS)
    socket.recv()
    start = time.perf_counter()
    for _ in range(MESSAGES):
        msgpack.unpackb(socket.recv())
    seconds = time.perf_counter() - start
    os.close(hold)
    os.wait()
    return seconds / MESSAGES


if __name__ == "__main__":
    print({"echo": echo, "one-way": one_way}[sys.argv[1]]())
