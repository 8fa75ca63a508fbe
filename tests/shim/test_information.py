import pytest

import acl
from rig.pyacl import HOUR_US, delay, ok, start


@pytest.mark.tenant
def test_utilisation_is_measured():
    delay(HOUR_US, start(1))
    idle, busy = (ok(acl.rt.get_device_utilization_rate(device)) for device in (0, 1))
    assert (idle["cube_utilization"], busy["cube_utilization"]) == (0, 100)
    assert busy["memory_utilization"] == -1


@pytest.mark.tenant
def test_results_that_are_structs():
    stream = start()
    version = ok(acl.get_cann_version(0))
    assert (version["version"], version["minorVersion"]) == ("8.5.0", "5")
    assert acl.get_cann_attribute_list() == ([0, 1, 2], 3, 0)
    ok(acl.rt.set_stream_attribute(stream, 1, 1))
    ok(acl.rt.set_stream_attribute(stream, 3, 77))
    assert [ok(acl.rt.get_stream_attribute(stream, each)) for each in (1, 3)] == [1, 77]


def test_the_application_log_keeps_to_its_level(daemon, capfd):
    def program(_):
        acl.app_log(1, "quiet")
        acl.app_log(3, "100%s loud")

    daemon.tenant(program).result()
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("[ERROR] ")
    assert line.endswith("program: 100%s loud")
