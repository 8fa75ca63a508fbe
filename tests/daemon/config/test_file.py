import os
import re
import subprocess
from pathlib import Path

import pytest

import acl
from npumuxd.config.file import read_config
from npumuxd.config.options import DeviceOptions, Limits
from npumuxd.runtime.access.rules import UNRESTRICTED, Identity, Rule
from rig.processes import NPUMUXD
from rig.pyacl import ok, start

EXAMPLE = Path(__file__).parents[3] / "systemd" / "npumuxd.toml"
GIB, MS = 1 << 30, 1_000_000

VERSION_1 = """
version = 1

[[devices]]
count = 2
chip = "Ascend910B3"
memory = "4G"
threads = 2
policy = "priority"
floor = "10%"
preempt = 2

[[devices]]
policy = "share"

[limits]
tenants = 100
processes_per_device = 63
connections = 50
pinned = "1G"
scratch = "2G"
drain = "30s"

[[users]]
group = 500
admin = true

[[users]]
group = "root"
max_priority = -3

[[users]]
name = 1234
max_priority = 9
max_weight = 2.5
min_deadline = "20ms"
memory = "3G"
devices = [0, 2]
max_devices = 1
max_tenants = 7
"""
"""Users have stored files like this one. It must always open, and mean the same."""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "npumuxd.toml").write_bytes(text.encode())
        return read_config(tmp_path / "npumuxd.toml")

    return read


def test_version_1_opens_whole(read):
    options = read(VERSION_1)
    first = DeviceOptions(memory=4 * GIB, threads=2, floor=0.1, preempt=2)
    assert options.devices == (first, first, DeviceOptions(policy="share"))
    assert options.chip.name == "Ascend910B3"
    assert options.limits == Limits(100, 63, 50, GIB, 2 * GIB, 30_000 * MS)
    assert options.rules.by_user == {1234: Rule(False, 9, 2.5, 20 * MS, 3 * GIB, (0, 2), 1, 7)}


def test_a_name_comes_before_groups_and_the_first_group_counts(read):
    rules = read(VERSION_1).rules
    assert rules.find(Identity(1234, frozenset({0, 500}))).max_priority == 9
    assert rules.is_admin(Identity(77, frozenset({0, 500})))
    assert rules.find(Identity(77, frozenset({0}))) == Rule(max_priority=-3, max_tenants=64)
    assert rules.find(Identity(77, frozenset({77}))) is None
    assert rules.find(Identity(0, frozenset({0}))) == UNRESTRICTED


def test_a_file_as_people_save_it(read):
    typed = VERSION_1.replace("[limits]", "[Limits]").replace("max_weight", "Max-Weight")
    typed = typed.replace('"4G"', '"4 GiB"').replace("Ascend", "ascend").replace("[0, 2]", '"2, 0"')
    assert read("\ufeff" + typed.replace("\n", "\r\n")) == read(VERSION_1)


def test_the_example_is_valid_with_and_without_its_comments(read):
    text = (
        EXAMPLE.read_text()
        .replace('"npumux"', "500")
        .replace("2-3", str(min(os.sched_getaffinity(0))))
    )
    plain, full = read(text), read(re.sub(r"(?m)^#(\w+ =)", r"\1", text))
    assert (plain.devices, len(plain.config().rules.by_group)) == (read("").devices, 1)
    assert (full.limits.tenants, full.limits.connections) == (Limits.tenants, Limits.connections)
    assert full.config().rules.by_group[500].max_weight == 4


def test_flags_override_every_device(read):
    options = read(VERSION_1).with_flags(devices=4, max_processes=5, policy="none", threads=None)
    assert [(each.policy, each.floor, each.threads) for each in options.devices] == [
        ("none", None, threads) for threads in (2, 2, 1, 1)
    ]
    assert options.config().max_processes == 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = 2", "reads version 1"),
        ("[devices]\nthread = 2", "did you mean threads?"),
        ("[[user]]\nname = 5", "did you mean users?"),
        ("[users]\nname = 5", "double brackets"),
        ("[[users]]\nname = 5\nmax_priorty = 1", "users[0]: there is no key 'max_priorty'"),
        ("[[users]]\nmemory = '1G'", "a name or a group"),
        ("[[users]]\nname = 'no such account'", "has no user 'no such account'"),
        ("[[users]]\nname = 0\n[[users]]\nname = 'root'", "users[0] and users[1]"),
        ("[[users]]\nname = 5\ndevices = []", "not a list of numbers"),
        ("[[users]]\nname = 5\ndevices = 2", "not a list of numbers"),
        ("[[users]]\nname = 5\ndevices = [2]", "names device 2"),
        ("[devices]\nchip = 'Ascend310'", "Ascend910B3, Ascend910B4, Ascend310P3"),
        ("[devices]\ncpus = [9999]", "CPU 9999"),
        ("[devices]\ncpus = 1", "not a list of numbers"),
        ("[devices]\nmemory = 'lots'", "not a size"),
        ("[devices]\npolicy = 'share'\nfloor = 10", "only priority has a floor"),
        ("[[devices]]\ncount = 64\n[[devices]]", "65 devices"),
        ("[[devices]]\nchip = 'Ascend910B3'\n[[devices]]\nchip = 'Ascend910B4'", "one kind"),
        ("limits.drain = '2min'", "60s or less"),
        ("[devices", "not TOML"),
    ],
)
def test_a_mistake_is_named(read, text, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        read(text).config()


def test_check_starts_nothing_and_says_which_way_it_went(tmp_path):
    def check(text):
        (tmp_path / "config").write_text(text)
        command = [NPUMUXD, "--dir", tmp_path / "run", "--config", tmp_path / "config", "--check"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    status, words = check(VERSION_1)
    assert (status, "2 x Ascend910B3 with 4.0 GiB each" in words) == (0, True)
    status, words = check("verison = 1")
    assert (status, "did you mean version?" in words) == (2, True)
    assert not (tmp_path / "run").exists()


def test_a_tenant_sees_the_configured_chip(start_daemon, tmp_path):
    def program(_):
        start()
        return acl.get_soc_name(), ok(acl.get_device_capability(0, 2))

    (tmp_path / "config").write_text("devices.chip = 'Ascend910B3'")
    daemon = start_daemon("--config", tmp_path / "config")
    assert daemon.tenant(program).result() == ("Ascend910B3", 201_326_592)


@pytest.mark.parametrize(
    ("typed", "cap"), [("30", 0.3), ("12.5", 0.125), ('"30 %"', 0.3), ('"none"', None)]
)
def test_a_users_cap_is_a_percentage(tmp_path, typed, cap):
    (path := tmp_path / "npumuxd.toml").write_text(f"[[users]]\nname = 1234\ncap = {typed}\n")
    assert read_config(path).rules.by_user[1234].cap == cap
