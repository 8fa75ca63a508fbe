import pytest

from rig.processes import Daemon


@pytest.fixture(scope="package")
def four_devices(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("four"), "--devices", "4", "--memory", "256M") as daemon:
        yield daemon


@pytest.fixture
def daemon(four_devices):
    yield four_devices
    four_devices.clear()
    assert [each.memory_used for each in four_devices.devices()] == [0] * 4
