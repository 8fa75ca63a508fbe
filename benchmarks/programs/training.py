"""Seconds for a step of training a small GPT-2, whose many short operators are hard on a check."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from .serving import median_seconds, serve

torch.manual_seed(0)
_config = GPT2Config(
    vocab_size=512, bos_token_id=0, eos_token_id=0, n_embd=128, n_layer=2, n_head=4
)
_model = GPT2LMHeadModel(_config).to("npu")
_optimizer = torch.optim.AdamW(_model.parameters())


def _step() -> None:
    tokens = torch.randint(512, (4, 64)).to("npu")
    loss = _model(tokens, labels=tokens).loss
    _optimizer.zero_grad()
    loss.backward()
    _optimizer.step()
    loss.item()


def train(steps: int) -> float:
    return median_seconds(_step, steps)


serve(train)
