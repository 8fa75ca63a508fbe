import pytest

from npumux_protocol.command_lines import python_program

WORKER = ["python", "-c", "from multiprocessing.spawn import spawn_main", "--multiprocessing-fork"]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (["python", "src/train.py", "--token", "secret"], "train.py"),
        (["/v/bin/python3.12", "-u", "-X", "dev", "-Wignore", "a b.py", "-m", "x"], "a b.py"),
        (["python3", "-um", "torch.distributed.run", "--nproc", "2"], "torch.distributed.run"),
        (["python", "-mpytest", "-x"], "pytest"),
        (["python", "--", "-odd.py"], "-odd.py"),
        (["/v/bin/python", "/v/bin/torchrun"], "torchrun"),
        (WORKER, "parent.py"),
        (["python", "-c", "import acl", "x.py"], ""),
        (["python", "-", "x.py"], ""),
        (["python", "-m"], ""),
        (["python"], ""),
        (["./server", "model.py"], ""),
        ([], ""),
    ],
)
def test_it_finds_the_script_or_module(own, expected):
    line = "".join(f"{word}\0" for word in own).encode()
    assert python_program([line, b"python\0parent.py\0"]) == expected
