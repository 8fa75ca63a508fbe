"""The command line of `atc`. Each of the vendor's flags is honoured, ignored or refused."""

import os
import platform
from collections.abc import Callable
from pathlib import Path

import click

from npumux_protocol.codes import AclError

from ..text import printable
from .chip_name import check_chip_name
from .error import AtcError

ONNX = "5"

HONOURED = {
    "input_shape": "Such as 'image:1,3,224,224;mask:-1,1~512'.",
    "input_shape_range": "An older spelling of ranges, such as 'mask:[1,1~512]'.",
    "input_format": "NCHW, NCDHW or ND. It is only reported back.",
    "dynamic_batch_size": "Gears for each -1, such as '1,2,4'.",
    "dynamic_image_size": "Gears for height and width, such as '224,224;448,448'.",
    "dynamic_dims": "Gears with a size for each -1, such as '1,16;4,64'.",
    "output_type": "Such as FP16, or 'Node:0:FP16;Other:0:INT32'.",
    "input_fp16_nodes": "The inputs that become float16.",
    "out_nodes": "Where the graph ends, such as 'Node:0;Other:1', or which outputs to keep.",
    "insert_op_conf": "A file with static AIPP for RGB images.",
}

TUNING = """
    ac_parallel_enable aicore_num allow_hf32 atomic_clean_policy auto_tune_mode buffer_optimize
    check_report core_type customize_dtypes debug_dir deterministic deterministic_level
    disable_reuse_memory display_model_info enable_attr_compression enable_graph_parallel
    enable_scope_fusion_passes enable_single_stream enable_small_channel export_compile_stat
    external_weight fusion_switch_file h2d_overlapped_with_compute host_env_cpu host_env_os
    is_weight_clip jit_compile keep_dtype mdl_bank_path modify_mixlist multi_stream_parallel_mode
    oo_constant_folding oo_dead_code_elimination oo_level op_bank_path op_compiler_cache_dir
    op_compiler_cache_mode op_debug_config op_debug_level op_precision_mode op_select_implmode
    optimization_switch optypelist_for_implmode precision_mode precision_mode_v2 quant_dumpable
    save_original_model shape_generalized_build_mode static_model_ops_lower_limit status_check
    tiling_schedule_optimize topo_sorting_mode virtual_type
""".split()  # noqa: SIM905
"""Flags that change no result here. The overflow check heeds those that set the precision."""

REFUSED = """
    cluster_config compress_weight_conf compression_optimize_conf dump_mode enable_compress_weight
    hccl_sub_comm_config is_input_adjust_hw_layout is_output_adjust_hw_layout json mode om
    op_name_map raw_ge_options singleop sparsity weight
""".split()  # noqa: SIM905
"""Flags that would change the result. They are accepted only with the value 0 or false."""


def _flags(command: Callable[..., None]) -> Callable[..., None]:
    for name in reversed([*HONOURED, *TUNING, *REFUSED, "log"]):
        text = HONOURED.get(name)
        command = click.option(f"--{name}", f"-{name}", help=text, hidden=not text)(command)
    return command


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--model", "-model", help="The ONNX file.")
@click.option("--framework", "-framework", help="5, for ONNX.")
@click.option("--output", "-output", help="The file to write, less its .om.")
@click.option(
    "--soc_version", "-soc_version", help="The chip that will run it, such as Ascend910B4."
)
@_flags
def atc(**flags: str | None) -> None:
    """Convert an ONNX model for npumux. The vendor's tuning flags are accepted."""
    given = {name: text.strip() for name, text in flags.items() if text and text.strip()}
    for name in REFUSED:
        if not set(given.get(name, "0").lower().split(",")) <= {"0", "false"}:
            raise AtcError(f"npumux does not support --{name}, which would change the result")
    for name in ("model", "framework", "output", "soc_version"):
        if name not in given:
            raise AtcError(f"--{name} is required")
    if given["framework"] != ONNX:
        raise AtcError(
            f"npumux does not support --framework={given['framework']} "
            f"(export the model to ONNX, and give --framework={ONNX})"
        )
    check_chip_name(given["soc_version"])
    if idle := [f"--{name}" for name in TUNING if name in given]:
        click.echo(f"These have no effect under npumux: {', '.join(idle)}")
    try:
        from .conversion import convert
    except ImportError as error:
        raise AtcError(
            f'atc needs the extra `onnx`: {error} (run pip install ".[onnx]" in the checkout)'
        ) from None
    try:
        content, has_ranges = convert(given)
    except (AclError, ValueError, OSError) as error:
        raise AtcError(str(error)) from None
    except MemoryError:
        raise AtcError("the conversion ran out of memory") from None
    try:
        written = _write(given["output"], content, has_ranges)
    except OSError as error:
        raise AtcError(f"cannot write {given['output']}.om: {error.strerror}") from None
    click.echo(f"ATC run success: wrote {printable(' and '.join(map(str, written)))}")


def _write(stem: str, content: bytes, has_ranges: bool) -> list[Path]:
    """Write the model, and return its paths.

    The vendor adds the platform to the name of a model that has shape ranges. Scripts expect either
    name, so such a model gets both.
    """
    suffixes = ["", *[f"_linux_{platform.machine()}"] * has_ranges]
    paths = [Path(f"{stem}{suffix}.om") for suffix in suffixes]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    draft = paths[0].with_name(f".{os.getpid()}.om")
    try:
        draft.write_bytes(content)
        draft.replace(paths[0])
        for alias in paths[1:]:
            draft.hardlink_to(paths[0])
            draft.replace(alias)
    finally:
        draft.unlink(missing_ok=True)
    return paths
