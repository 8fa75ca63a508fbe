"""The operator tables, against the engine's functions and against what torch_npu looks for."""

import re
from importlib.util import find_spec
from pathlib import Path

from npumux_protocol.operators import ACLNN, LEGACY
from npumux_protocol.operators.aten import ATEN
from npumux_protocol.operators.unwritten import UNWRITTEN
from npumuxd.engine.aten.running import FUNCTIONS

ONLY_ON_ASCEND_950 = {
    "FlashAttentionScoreV4",
    "FlashAttentionScoreGradV4",
    "FusedInferAttentionScoreV5",
    "InplaceQuantScatterV2",
}


def test_each_name_that_torch_npu_knows_is_in_exactly_one_table():
    library = Path(find_spec("torch_npu").origin).with_name("lib") / "libtorch_npu.so"
    found = re.findall(rb"\0aclnn(\w+)GetWorkspaceSize(?=\0)", library.read_bytes())
    names = [*(each.name for each in ACLNN), *UNWRITTEN]
    assert len(names) == len({*names})
    assert len({*found}) > 800
    assert {each.decode() for each in found} <= {*names}


def test_each_signature_has_a_function_and_each_function_a_signature():
    assert {*FUNCTIONS} == {each.function for each in (*ATEN, *LEGACY)}


def test_no_stub_is_a_newer_version_of_a_working_operator():
    def split(name):
        stem, version = re.fullmatch(r"(\w+?)(?:V(\d+))?", name).groups()
        return stem, int(version or 1)

    working = [split(each.name) for each in ACLNN]
    newer = {
        name
        for name, (stem, version) in zip(UNWRITTEN, map(split, UNWRITTEN), strict=True)
        if any(stem == each and version > older for each, older in working)
    }
    assert newer == ONLY_ON_ASCEND_950
