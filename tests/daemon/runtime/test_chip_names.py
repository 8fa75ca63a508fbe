"""What `aclrtCheckArchCompatibility` makes of a chip's name."""

import pytest

from npumuxd.runtime.access.rules import Identity
from rig.core import Core


@pytest.mark.parametrize(
    ("name", "is_compatible", "findings"),
    [(b"Ascend910B1", 1, 0), (b"Ascend910B", 0, 0), (b"Ascend310P3", 0, 0), (b"Ascend911", 0, 1)],
)
def test_only_a_name_that_no_chip_has_is_a_finding(name, is_compatible, findings):
    core = Core()
    for is_checked in (False, True):
        peer = core.attach(is_checked=is_checked)
        assert peer.call("aclrtCheckArchCompatibility", name) == is_compatible
    page = core.runtime.findings(Identity(1000), 0)
    assert [(each.kind, each.times) for each in page.findings] == [("unsupported", 1)] * findings
