"""The toolkit folder, as build scripts and frameworks expect to find it."""

import subprocess

import pytest

from npumux_tools.toolkit import toolkit_folder

TOOLKIT = toolkit_folder()


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_each_header_compiles_by_itself(language, standard, tmp_path):
    headers = [*(TOOLKIT / "include").rglob("*.h")]
    assert len(headers) > 20
    # The operators' headers come from one template. So a few go alone, and then all together.
    operators = sorted(each for each in headers if "aclnnop" in each.parts)
    together = tmp_path / "operators.h"
    together.write_text("".join(f'#include "{each}"\n' for each in operators))
    headers = [*{*headers} - {*operators}, *operators[::20], together]
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-std={standard}"]
    inputs = [word for header in headers for word in ("-x", language, header)]
    subprocess.run(["c++", *flags, *inputs], check=True)


@pytest.mark.parametrize("folder", ["lib64", "runtime/lib64/stub"])
def test_every_library_that_programs_link_loads(daemon, tmp_path, folder):
    names = (
        "ascendcl acl_rt acl_mdl acl_op_executor acl_op_compiler acl_dvpp acl_cblas nnopbase opapi "
        "opapi_math opapi_nn opapi_cv hccl hcomm ge_runner graph acl_tdt_channel msprofiler"
    )
    source = tmp_path / "app.cpp"
    source.write_text('#include "acl/ops/acl_dvpp.h"\nint main() { return aclInit(nullptr); }\n')
    links = [
        f"-L{TOOLKIT / folder}",
        "-Wl,--no-as-needed",
        *(f"-l{each}" for each in names.split()),
    ]
    build = ["c++", source, f"-I{TOOLKIT}/runtime/include", "-o", tmp_path / "app", *links]
    subprocess.run(build, check=True)
    assert daemon.npumux("run", tmp_path / "app").returncode == 0


def test_libzmq_comes_with_its_licence():
    assert "Mozilla Public License" in (TOOLKIT / "zmq/LICENSE.zeromq.txt").read_text()


def test_the_compiler_library_leads_to_the_runtime():
    headers = subprocess.check_output(["readelf", "-d", TOOLKIT / "lib64/libacl_op_compiler.so"])
    assert b"[libascendcl.so]" in headers


@pytest.mark.parametrize("script", ["set_env.sh", "bin/setenv.bash"])
def test_sourcing_a_script_is_enough(daemon, script):
    checks = 'test -d "$ASCEND_OPP_PATH" -a -d "$ASCEND_HOME_PATH/compiler"; npu-smi info'
    done = subprocess.run(
        ["bash", "-euc", f'source "{TOOLKIT / script}"; {checks}'],
        env={"NPUMUX_DIR": daemon.directory},
        capture_output=True,
        text=True,
    )
    assert "910B4" in done.stdout, done.stderr
