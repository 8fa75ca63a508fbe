import ctypes
import os

import pytest

import acl
from npumux_tools.toolkit import toolkit_folder
from rig.pyacl import HOUR_US, delay, fails, gate, ok, start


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
    assert (version["version"], version["minorVersion"], version["major_version"]) == (
        "8.5.0",
        "5",
        "8",
    )
    assert acl.get_cann_attribute_list() == ([0, 1, 2], 3, 0)
    ok(acl.rt.set_stream_attribute(stream, 1, 1))
    ok(acl.rt.set_stream_attribute(stream, 3, {"userCustomTag": 77}))
    assert ok(acl.rt.get_stream_attribute(stream, 1)) == {"failureMode": 1}
    assert ok(acl.rt.get_stream_attribute(stream, 3)) == {"userCustomTag": 77}
    assert ok(acl.rt.get_stream_attribute(0, 3)) == {"userCustomTag": 0}
    attributes = ok(acl.rt.pointer_get_attributes(ok(acl.rt.malloc(8, 0))))
    assert attributes["location"] == {"id": 0, "type": 1}
    assert attributes["page_size"] == attributes["pageSize"] > 0


@pytest.mark.tenant
def test_pyacl_ignores_arguments_where_it_takes_none():
    start()
    assert acl.rt.get_device(7) == (0, 0)
    ok(acl.rt.synchronize_device(0))
    ok(acl.rt.set_exception_info_callback())


@pytest.mark.tenant
def test_a_device_is_abnormal_from_a_fault_until_it_is_reset():
    stream = start()
    open_gate, address = gate(stream), ok(acl.rt.malloc(8, 0))
    ok(acl.rt.memset_async(address, 8, 0, 8, stream))
    ok(acl.rt.free(address))
    open_gate()
    assert acl.rt.synchronize_stream(stream) != 0
    assert [ok(acl.rt.query_device_status(device)) for device in (0, 1)] == [1, 0]
    ok(acl.rt.reset_device(0))
    assert ok(acl.rt.query_device_status(0)) == 0


@pytest.mark.tenant
def test_dumping_is_opened_and_closed_in_pairs():
    fails(acl.mdl.init_dump(), 100_001)
    start()
    fails(acl.mdl.finalize_dump(), 100_045)
    ok(acl.mdl.init_dump())
    fails(acl.mdl.init_dump(), 100_002)
    ok(acl.mdl.finalize_dump())


def test_only_real_packages_have_a_version():
    assert acl.get_version_str("ops-math") == acl.get_version_str("ops_math") == ("8.5.0", 0)
    fails(acl.get_version_str("nonsense"), 100_003, "no package named nonsense")
    fails(acl.get_version_num(" "), 100_003)


def test_types_that_cannot_be_computed_still_have_a_size():
    int4, complex32, string = 29, 33, 13
    assert [*map(acl.data_type_size, (int4, complex32, string))] == [1, 4, 0]


@pytest.mark.tenant
def test_the_driver_counts_devices_that_are_not_visible():
    os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "0"
    driver, count = ctypes.CDLL(toolkit_folder() / "lib64" / "libascend_hal.so"), ctypes.c_int()
    assert driver.drvGetDevNum(ctypes.byref(count)) == 0
    assert (count.value, ok(acl.rt.get_device_count())) == (2, 1)


def test_the_application_log_keeps_to_its_level(daemon, capfd):
    def program(_):
        acl.app_log(1, "quiet")
        acl.app_log(3, "100%s loud")

    daemon.tenant(program).result()
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("[ERROR] ")
    assert line.endswith("program: 100%s loud")
