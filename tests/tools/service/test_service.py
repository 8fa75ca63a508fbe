import os
import re
import shutil
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from npumux_tools import cli
from npumux_tools.service import files as service_files
from npumux_tools.service import reach as service_reach
from rig.processes import NPUMUXD, npumux

UNITS = Path(__file__).parents[3] / "systemd"
SYSTEM_UNIT = UNITS / "system" / "npumuxd.service"
UNIT = "etc/systemd/system/npumuxd.service"
CONFIG = "etc/npumux/npumuxd.toml"
SYSUSERS = "etc/sysusers.d/npumux.conf"

needs_analyze = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="needs systemd-analyze"
)
makes_accounts = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("systemd-sysusers"),
    reason="needs root and systemd-sysusers",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reaches the real user's files or systemd."""
    (tmp_path / "run").mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty tree, and an installation that counts as reachable wherever the checkout is."""
    monkeypatch.setattr(service_reach, "installation_paths", lambda: [Path("/usr")])
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def service(verb, root, status=0):
    arguments = ["service", verb, "--root", str(root)]
    done = CliRunner().invoke(cli.npumux, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def analyze(*arguments, **variables):
    return subprocess.run(
        ["systemd-analyze", *arguments],
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout


def values(unit, key):
    return re.findall(rf"^{key}=(.*)", unit.read_text(), re.MULTILINE)


def system_calls(name):
    if not name.startswith("@"):
        return {name}
    _, *lines = map(str.strip, analyze("syscall-filter", name).splitlines())
    return set().union(*(system_calls(line) for line in lines if line[:1] not in ("", "#")))


@needs_analyze
@pytest.mark.parametrize("scope", ["system", "user"])
def test_systemd_finds_no_fault_in_a_unit(scope):
    assert analyze(f"--{scope}", "verify", UNITS / scope / "npumuxd.service") == ""


@needs_analyze
def test_the_system_unit_is_barely_exposed():
    report = analyze("security", "--offline=true", SYSTEM_UNIT)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


@needs_analyze
@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_sandbox_leaves_what_the_daemon_needs(scope):
    unit = UNITS / scope / "npumuxd.service"
    allowed, *denied = values(unit, "SystemCallFilter")
    calls = system_calls(allowed).difference(*(system_calls(each[1:]) for each in denied))
    assert calls >= {"clone", "kill", "prctl", "prlimit64", "sched_setaffinity", "setpgid"}
    assert calls >= {"memfd_create", "pidfd_open", "pidfd_send_signal", "timerfd_create"}
    assert calls >= {"flock", "inotify_init1", "inotify_add_watch"}
    assert values(unit, "(PrivateUsers|ProtectProc|ProcSubset|MemoryDenyWriteExecute)") == []


@needs_analyze
def test_systemd_reads_an_awkward_path_as_one_word(tmp_path):
    unit = tmp_path / "npumuxd.service"
    unit.write_text(service_files.unit(SYSTEM_UNIT.read_text(), r'/opt/a b/%n/"\n/${X}/python'))
    dump = analyze("verify", unit, SYSTEMD_LOG_LEVEL="debug")
    # The dump quotes as a shell does. $$ becomes $ only when the command starts.
    assert r'/usr/bin/env "/opt/a b/%n/\"\\n/\$\${X}/python" -P -m npumuxd --config' in dump


@pytest.mark.parametrize("python", ["/opt/a=b/python", "/opt/a\nb/python"])
def test_a_path_that_no_unit_can_start_is_refused(python):
    with pytest.raises(click.ClickException, match="under another path"):
        service_files.unit(SYSTEM_UNIT.read_text(), python)


@makes_accounts
def test_install_leaves_files_that_the_account_can_read(root):
    umask = os.umask(0o077)
    try:
        said = service("install", root)
    finally:
        os.umask(umask)
    for name in (UNIT, CONFIG, SYSUSERS):
        assert f"Wrote {root / name}." in said
        modes = [stat.S_IMODE(each.stat().st_mode) for each in (root / name, (root / name).parent)]
        assert modes == [0o644, 0o755]
    assert "systemctl enable --now npumuxd" in said
    assert sys.executable in values(root / UNIT, "ExecStart")[0]
    assert sys.executable in values(root / UNIT, "ExecReload")[0]
    for name in ("passwd", "group"):
        assert (root / "etc" / name).read_text().startswith("npumux:")
    rules = tomllib.loads((root / CONFIG).read_text())["users"]
    assert [rule["group"] for rule in rules] == ["npumux"]


@makes_accounts
def test_uninstall_leaves_only_the_account(root):
    service("install", root)
    link = root / "etc/systemd/system/multi-user.target.wants/npumuxd.service"
    link.parent.mkdir()
    link.symlink_to(f"/{UNIT}")
    said = service("uninstall", root)
    assert list(root.rglob("*npumux*")) == []
    assert "Kept the account" in said
    assert (root / "etc/passwd").read_text().startswith("npumux:")
    assert "No system service is installed" in service("uninstall", root)


@makes_accounts
def test_an_edited_config_outlasts_install_and_uninstall(root):
    service("install", root)
    (root / CONFIG).write_bytes(b"# \xff mine\n")
    for verb in ("install", "uninstall"):
        assert f"Kept {root / CONFIG}, which differs" in service(verb, root)
        assert (root / CONFIG).read_bytes() == b"# \xff mine\n"


def test_a_tree_that_cannot_be_written_is_named(root):
    (root / "etc").touch()
    assert f"cannot change {root}/etc" in service("install", root, status=1)


def test_an_installation_that_the_sandbox_hides_is_refused(root, monkeypatch):
    monkeypatch.setattr(service_reach, "installation_paths", lambda: [Path("/root/v/bin/python")])
    said = service("install", root, status=1)
    assert "needs /root/v/bin/python, and its sandbox hides /root" in said
    assert "venv /opt/npumux" in said
    assert list(root.iterdir()) == []


def test_a_link_into_a_hidden_folder_is_followed(tmp_path):
    (tmp_path / "python").symlink_to("/home/python")
    with pytest.raises(click.ClickException, match="needs /home/python, and its sandbox hides"):
        service_reach.check_reach([tmp_path / "python"], hidden=[Path("/home")])


def test_a_folder_that_is_closed_to_the_account_is_refused(tmp_path):
    (tmp_path / "python").touch(0o755)
    tmp_path.chmod(0o700)
    with pytest.raises(click.ClickException, match=r"closed to its account .*chmod o\+x"):
        service_reach.check_reach([tmp_path / "python"], hidden=[])


def test_the_interpreter_and_the_daemon_are_among_what_must_be_reached():
    paths = service_reach.installation_paths()
    assert Path(sys.executable) in paths
    assert "npumuxd" in [path.parent.name for path in paths]


def test_a_users_own_service_admits_nobody_else(home):
    done = npumux("service", "install", "--user")
    assert "systemctl --user enable --now npumuxd" in done.stdout, done.stderr
    assert sys.executable in values(home / "systemd/user/npumuxd.service", "ExecStart")[0]
    config = home / "npumux" / "npumuxd.toml"
    assert "users" not in tomllib.loads(config.read_text())
    subprocess.run([NPUMUXD, "--config", config, "--check"], check=True)
    assert npumux("service", "uninstall", "--user").returncode == 0
    assert list(home.rglob("*npumux*")) == []


def test_only_the_rules_are_left_out_of_a_users_config():
    config = "version = 1\n[[users]]\ngroup = 'a'\n\n[limits]\ndrain = '1s'\n"
    kept = tomllib.loads(service_files.without_rules(config))
    assert kept == {"version": 1, "limits": {"drain": "1s"}}


def test_a_running_systemd_stops_the_service_before_its_unit_goes(home, tmp_path):
    unit, calls = home / "systemd/user/npumuxd.service", tmp_path / "calls"
    (tmp_path / "run/systemd").mkdir()
    (tmp_path / "run/systemd/private").touch()
    (tmp_path / "systemctl").write_text(
        f'#!/bin/sh\n[ -e "{unit}" ] && there=with\necho "$* ${{there:-without}}" >>"{calls}"\n'
    )
    (tmp_path / "systemctl").chmod(0o755)
    for verb in ("install", "uninstall"):
        assert npumux("service", verb, "--user", PATH=tmp_path).returncode == 0
    assert calls.read_text().splitlines() == [
        "--user daemon-reload with",
        "--user disable --now npumuxd.service with",
        "--user daemon-reload without",
    ]
