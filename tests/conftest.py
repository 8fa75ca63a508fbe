import os
import sys

# Tenants are forked from this process, so it must have no threads, and must never attach.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import tempfile
from contextlib import ExitStack

import hypothesis.configuration
import psutil
import pytest

from npumux_tools.toolkit import toolkit_folder

sys.path.append(str(toolkit_folder() / "python" / "site-packages"))
pytest.register_assert_rewrite("rig")

from rig.native import Native  # noqa: E402
from rig.processes import Daemon  # noqa: E402
from rig.skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: E402, F401

_HYPOTHESIS_HOME = tempfile.TemporaryDirectory()
hypothesis.configuration.set_hypothesis_home_dir(_HYPOTHESIS_HOME.name)
hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


def pytest_unconfigure():
    _HYPOTHESIS_HOME.cleanup()


@pytest.fixture(scope="session", autouse=True)
def _clean_surroundings(pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("NPUMUX_", "ASCEND_"))]:
            patch.delenv(name)
        if lanes := pytestconfig.getoption("lanes"):
            patch.setenv("NPUMUX_LANE_AFTER", {"on": "1", "off": "0"}[lanes])
        yield
    assert psutil.Process().children(recursive=True) == []


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("shared"), "--memory", "1G") as daemon:
        yield daemon


@pytest.fixture
def daemon(shared_daemon):
    """The daemon that tests share if they do it no harm. It has no tenants when a test begins."""
    yield shared_daemon
    shared_daemon.clear()


@pytest.fixture
def start_daemon(tmp_path):
    with ExitStack() as stack:

        def start(*flags, directory=tmp_path / "daemon", **options):
            return stack.enter_context(Daemon(directory, *flags, **options))

        yield start


@pytest.fixture(autouse=True)
def _daemon_for_tenant_tests(request):
    if request.node.get_closest_marker("tenant"):
        request.getfixturevalue("daemon")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    marker = pyfuncitem.get_closest_marker("tenant")
    if marker is None:
        return None
    test = pyfuncitem.obj
    names = test.__code__.co_varnames[: test.__code__.co_argcount]
    arguments = {name: pyfuncitem.funcargs[name] for name in names}
    daemon = pyfuncitem._request.getfixturevalue("daemon")
    daemon.tenant(lambda _: test(**arguments), **marker.kwargs).result()
    return True


@pytest.fixture(scope="session")
def native(tmp_path_factory, pytestconfig):
    return Native(tmp_path_factory.mktemp("programs"), pytestconfig.getoption("sanitizer"))


def pytest_addoption(parser):
    parser.addoption(
        "--sanitizer",
        choices=("address", "thread"),
        help="Run only the native tests, against the toolkit folder in build/SANITIZER.",
    )
    parser.addoption(
        "--lanes",
        choices=("on", "off"),
        help="Have tenants ask for a lane at every chance, or never.",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("sanitizer"):
        items[:] = [item for item in items if "native" in item.fixturenames]
