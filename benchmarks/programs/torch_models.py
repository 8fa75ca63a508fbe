"""Seconds for the same PyTorch code, on `npu` or on `cpu`."""

from functools import cache
from typing import Any

import torch
from examples.models.resnet import resnet18
from transformers import AutoModelForCausalLM

from .serving import seconds_of, serve

TOKENS = 12


@cache
def _resnet(device: str) -> Any:
    return resnet18().to(device)


@cache
def _gpt2(device: str) -> Any:
    return AutoModelForCausalLM.from_pretrained("openai-community/gpt2").to(device)


def classify(device: str) -> float:
    model, images = _resnet(device), torch.randn(8, 3, 224, 224)
    return seconds_of(lambda: model(images.to(device)).cpu())


def decode(device: str) -> float:
    """For each token."""
    model, prompt = _gpt2(device), torch.tensor([[464, 3139, 286, 4881]])
    lengths = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS, "pad_token_id": 0}
    return seconds_of(lambda: model.generate(prompt.to(device), **lengths).cpu()) / TOKENS


torch.set_grad_enabled(False)
serve(classify, decode)
