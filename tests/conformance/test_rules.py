"""Each rule of the vendor's contract, through the C interface and through `acl`."""

import pytest

from rig import rule_program, rule_steps
from rig.rules import RULES

pytestmark = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.title)


@pytest.fixture(scope="module")
def program(native, tmp_path_factory):
    source = tmp_path_factory.mktemp("rules") / "rules.cpp"
    source.write_text(rule_program.source(RULES))
    return native.build(source, ["ascendcl"])


def test_in_c(daemon, native, program, rule):
    assert native.run(daemon, program, RULES.index(rule), **rule.environment) == ""


def test_in_python(daemon, rule):
    daemon.tenant(lambda _: rule_steps.follow(rule)).result()
