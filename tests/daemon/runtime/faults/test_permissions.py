"""Who may inject a fault, and who sees it."""

import pytest

from npumux_protocol.codes import AclError
from npumux_protocol.messages import Order, Variable
from npumuxd.runtime.access.rules import Identity
from rig.core import Core

ROOT, OWNER, OTHER = 0, 1000, 1001


@pytest.fixture
def core():
    core = Core()
    core.attach(OWNER).call("aclrtSetDevice", 0)
    return core


def inject(core, uid, fault, tenant=""):
    values = Variable("fault", fault), Variable("device", b"0")
    core.runtime.obey(Order("inject", tenant, values), Identity(uid), None)
    core.step()


def seen(core):
    return [core.runtime.status(Identity(uid))[0].fault for uid in (ROOT, OWNER, OTHER)]


@pytest.mark.parametrize("fault", [b"lost", b"reset"])
@pytest.mark.parametrize(("uid", "tenant"), [(OTHER, "1"), (OWNER, "")])
def test_only_an_administrator_aims_beyond_their_own_tenants(core, fault, uid, tenant):
    with pytest.raises(AclError, match="only an administrator"):
        inject(core, uid, fault, tenant)
    assert seen(core) == ["", "", ""]


def test_other_users_see_a_devices_fault_but_not_a_tenants(core):
    inject(core, OWNER, b"lost", "1")
    assert seen(core) == ["lost", "lost", ""]
    inject(core, ROOT, b"ecc")
    assert seen(core) == ["lost", "lost", "ecc"]
    inject(core, OWNER, b"reset", "1")
    assert seen(core) == ["ecc", "ecc", "ecc"]
