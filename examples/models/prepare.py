"""Usage: npumux run -- python prepare.py FOLDER

Fetches ResNet-18 and the MiniLM sentence encoder (both Apache 2.0), and converts them with atc.
"""

import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from resnet import resnet18

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def convert(name: str, shapes: str) -> None:
    files = f"--model={folder / name}.onnx", f"--output={folder / name}"
    flags = "--framework=5", "--soc_version=Ascend910B4", f"--input_shape={shapes}"
    subprocess.run(["atc", *files, *flags], check=True)


with warnings.catch_warnings(action="ignore"):  # That a newer exporter exists.
    torch.onnx.export(
        resnet18(),
        (torch.zeros(1, 3, 224, 224),),
        folder / "resnet18.onnx",
        input_names=["images"],
        output_names=["scores"],
        dynamo=False,
    )
convert("resnet18", "images:8,3,224,224")

shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm.onnx")
convert("minilm", "input_ids:1~8,1~128;attention_mask:1~8,1~128;token_type_ids:1~8,1~128")

shutil.copy(Path(__file__).with_name("encoder-and-images.toml"), folder)
