"""What `atc` says of input that it cannot convert."""

import pytest

from rig.models import atc, negation, save

HUGE = 999_999_999_999


@pytest.mark.parametrize(
    "flags",
    [
        [f"--input_shape=image:1,3,{HUGE},{HUGE}"],
        [f"--input_shape=image:1~{HUGE},3,{HUGE},1"],
        [f"--input_shape=image:-1,3,{HUGE},99", "--dynamic_batch_size=1,999999999"],
    ],
    ids=["fixed", "range", "gear"],
)
def test_a_shape_too_large_for_any_tensor(tmp_path, flags):
    assert "image would take" in atc(save(tmp_path, negation()), *flags, status=1)


def test_a_huge_crop_takes_no_room_in_the_file(tmp_path):
    (tmp_path / "aipp.cfg").write_text(
        "aipp_op { aipp_mode: static input_format: RGB888_U8 crop: true "
        "src_image_size_h: 2000000000 src_image_size_w: 1 }"
    )
    flags = "--input_shape=image:1,3,2000000000,1", f"--insert_op_conf={tmp_path}/aipp.cfg"
    atc(save(tmp_path, negation()), *flags)
    assert (tmp_path / "model.om").stat().st_size < 4096


def test_an_output_that_cannot_be_written(tmp_path):
    flags = "--input_shape=image:1,3,2,2", "--output=/proc/model"
    assert "cannot write /proc/model.om" in atc(save(tmp_path, negation()), *flags, status=1)
