import signal

import pytest


@pytest.fixture(autouse=True)
def _sigterm_as_it_was():
    former = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, former)


@pytest.fixture
def write(tmp_path):
    def write(text, name="workload.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
