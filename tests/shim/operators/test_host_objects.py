"""Descriptors and helpers. They need no daemon."""

import threading

import numpy as np
import pytest

import acl
from rig.pyacl import fails, ok


def test_a_tensor_descriptor_tells_what_it_was_given():
    desc = acl.create_tensor_desc(1, np.array([2, 3, 4]), 0)
    acl.set_tensor_desc_name(desc, "größe")
    assert acl.get_tensor_desc_name(desc) == "größe"
    assert (acl.get_tensor_desc_type(desc), acl.get_tensor_desc_format(desc)) == (1, 0)
    assert (acl.get_tensor_desc_size(desc), acl.get_tensor_desc_element_count(desc)) == (48, 24)
    assert (acl.get_tensor_desc_num_dims(desc), acl.get_tensor_desc_dim_v2(desc, 2)) == (3, (4, 0))
    fails(acl.get_tensor_desc_dim_v2(desc, 3), 100000)
    acl.destroy_tensor_desc(desc)
    assert (acl.get_tensor_desc_type(desc), acl.get_tensor_desc_size(desc)) == (-1, 0)


def test_a_data_buffer_tells_what_it_was_given():
    buffer = acl.create_data_buffer(0x1000, 2**33)
    assert (acl.get_data_buffer_addr(buffer), acl.get_data_buffer_size_v2(buffer)) == (
        0x1000,
        2**33,
    )
    ok(acl.destroy_data_buffer(buffer))
    assert acl.get_data_buffer_addr(buffer) == 0


def test_attributes_of_every_type_can_be_set_until_destroyed():
    attr = acl.op.create_attr()
    values = {
        "bool": True,
        "int": -(2**40),
        "float": 0.5,
        "string": "same",
        "data_type": 1,
        "list_bool": [True, False],
        "list_int": np.array([1, -2]),
        "list_float": [],
        "list_string": ["a", "b"],
        "list_data_type": [0, 1],
        "list_list_int": [[1], [], [2, 3]],
    }

    def set_all():
        return {
            getattr(acl.op, f"set_attr_{kind}")(attr, kind, each) for kind, each in values.items()
        }

    assert set_all() == {0}
    acl.op.destroy_attr(attr)
    assert set_all() == {100000}


def test_float16_conversions_are_numpys():
    halves = np.arange(1 << 16, dtype=np.uint16)
    widened = [acl.float16_to_float(int(each)) for each in halves]
    np.testing.assert_array_equal(widened, halves.view(np.float16).astype(float))
    finite = halves.view(np.float16)[:0x7C00].astype(np.float32)
    ties = (finite[:-1] + finite[1:]) / 2
    singles = np.concatenate(
        [finite, -ties, np.nextafter(ties, 9e9), np.float32([65520, np.inf, 1e-30])]
    )
    with np.errstate(over="ignore"):
        expected = singles.astype(np.float16).view(np.uint16).tolist()
    assert [acl.float_to_float16(float(each)) for each in singles] == expected


def test_pointers_are_to_the_objects_own_storage():
    data, array = bytes(range(4)), np.arange(6, dtype=np.float32).reshape(2, 3)
    acl.util.ptr_to_numpy(acl.util.bytes_to_ptr(data), (4,), 2)[0] = 9
    acl.util.ptr_to_numpy(acl.util.numpy_to_ptr(array), (2, 3), 11)[1, 2] = -1
    assert (data, array[1, 2]) == (b"\x09\x01\x02\x03", -1)
    pointer, kept = acl.util.numpy_contiguous_to_ptr(array.T)
    assert acl.util.ptr_to_bytes(pointer, 24) == kept.tobytes() == array.T.tobytes()
    with pytest.warns(match="not contiguous"):
        acl.util.numpy_to_ptr(array.T)
    with pytest.raises(ValueError, match="not host memory"):
        acl.util.ptr_to_bytes(0, 1)


def test_a_thread_gets_its_list_and_can_be_stopped():
    seen = []

    def endless(arguments):
        seen.append((threading.get_ident(), arguments))
        try:
            while True:
                threading.Event().wait(0.01)
        except SystemExit:
            seen.append("stopped")

    thread_id = ok(acl.util.start_thread(endless, [1, 2]))
    ok(acl.util.stop_thread(thread_id))
    assert seen == [(thread_id, [1, 2]), "stopped"]
