"""The chip and precision that `atc` makes a model for, and what comes of them."""

import sys
from pathlib import Path

import numpy as np
import pytest

import acl
from rig.findings import all_findings, findings_in
from rig.models import Loaded, atc, build, check_linear, linear, rows, save
from rig.pyacl import fails, ok, start

LOADS_TWICE = """
import acl, sys
acl.init(), acl.rt.set_device(0)
assert [acl.mdl.load_from_file(sys.argv[1])[1] for _ in range(2)] == [0, 0]
"""


def made_for(chip, folder):
    atc(save(folder, linear(), f"{chip}.onnx"), "--input_shape=x:2,4", f"--soc_version={chip}")
    return folder / f"{chip}.om"


def test_a_model_for_another_chip_runs_with_one_warning(daemon, tmp_path):
    done = daemon.run(sys.executable, "-c", LOADS_TWICE, made_for("Ascend310P3", tmp_path))
    assert (done.returncode, done.stderr.splitlines()) == (
        0,
        [
            "npumux: Ascend910B4 refuses a model that was made for Ascend310P3. "
            "npumux lets it pass, unless you run with --strict"
        ],
    )


def test_the_checker_compares_architectures(daemon, tmp_path):
    chips = "Ascend910B4", "Ascend910B1", "Ascend910_9391", "Ascend910B", "Ascend310P3"
    paths = [made_for(chip, tmp_path) for chip in chips]

    def program():
        start()
        for model in map(Loaded, paths):
            check_linear(model.run(model.feed(rows(2))), rows(2))
        Loaded(Path(__file__).with_name("version_1.om"))
        Loaded(save(tmp_path, linear()))

    found = findings_in(daemon, program)
    assert [(each.kind, each.message.split()[-1]) for each in found] == [
        ("unsupported", "Ascend910B"),
        ("unsupported", "Ascend310P3"),
    ]
    assert found[0].advice.endswith("--soc_version=Ascend910B4")


@pytest.mark.tenant(strict=1)
def test_a_strict_program_cannot_load_it(tmp_path):
    start()
    fails(acl.mdl.load_from_file(str(made_for("Ascend310P3", tmp_path))), 500002, "Ascend310P3")
    ok(acl.mdl.load_from_file(str(made_for("Ascend910B3", tmp_path))))


def test_a_chip_that_does_not_exist(daemon, tmp_path, monkeypatch):
    source, flags = save(tmp_path, linear()), ("--input_shape=x:2,4", "--soc_version=Ascend310p3")
    assert "ATC warning: --soc_version=Ascend310p3 names no chip" in atc(source, *flags)

    known = len(all_findings(daemon))
    common = f"--model={source}", "--framework=5", f"--output={tmp_path / 'checked'}"
    assert daemon.run("atc", *common, *flags, env={"NPUMUX_CHECK": "1"}).returncode == 0
    (finding,) = all_findings(daemon)[known:]
    assert (finding.kind, finding.advice.split()[-1]) == ("unsupported", "Ascend310P3")

    monkeypatch.setenv("NPUMUX_STRICT", "1")
    assert "ATC run failed" in atc(source, *flags, status=1)


def length():
    """The square overflows float16 for an input of 300, though the result would fit."""
    return build("(float[1] x) => (float[1] y) { square = Mul(x, x) y = Sqrt(square) }")


def product():
    text = "(float[1, 1] x) => (float[1, 1] y) { square = MatMul(x, x) y = Sqrt(square) }"
    return build(text)


def power():
    return build("(float[1] x) => (float[1] y) { y = Exp(x) }")


def masked():
    text = "(float[1] x) => (float[1] y) { score = Add(x, mask) y = Max(score, x) }"
    return build(text, mask=np.float32([np.finfo(np.float32).min]))


@pytest.mark.parametrize(
    ("model", "value", "flags", "culprit"),
    [
        (length, 300, [], "'/Mul' (Mul) gives 9e+04"),
        (length, 200, [], None),
        (length, np.inf, [], None),
        (length, 300, ["--precision_mode=must_keep_origin_dtype"], None),
        (length, 300, ["--precision_mode=allow_fp32_to_fp16"], None),
        (power, 1e30, ["--precision_mode_v2=origin"], "(Exp) gives inf or NaN"),
        (length, 300, ["--keep_dtype=kept"], "'/Sqrt' (Sqrt) takes 9e+04"),
        (product, 300, ["--precision_mode=allow_fp32_to_fp16"], "(MatMul) gives 9e+04"),
        (product, 300, ["--precision_mode=force_fp32"], None),
        (masked, 300, [], None),
    ],
)
def test_overflow_at_the_precision_that_atc_chose(
    daemon, tmp_path, monkeypatch, model, value, flags, culprit
):
    monkeypatch.chdir(tmp_path)
    Path("kept").write_text("/Mul\n")
    atc(save(tmp_path, model()), *flags)

    def program():
        start()
        loaded = Loaded("model.om")
        x = np.full(loaded.ports("input")[0][2], value, np.float32)
        (y,) = loaded.run(loaded.feed(x))
        assert y.item() == (value if value < 1e19 else np.inf)

    before = sum(each.times for each in all_findings(daemon))
    found = findings_in(daemon, program, check="overflow")
    assert sum(each.times for each in all_findings(daemon)) - before == bool(culprit)
    assert culprit is None or any(culprit in each.message for each in found)
