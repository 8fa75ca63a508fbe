"""Twenty steps give the losses that the CPU gives."""

import copy
from functools import partial

import pytest
import torch
from torch import nn
from torch.testing import assert_close


def cnn():
    first = nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(8, 16, 3), nn.GroupNorm(4, 16), nn.SiLU(), nn.AdaptiveAvgPool2d(2)
    model = nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(64, 10))
    return model, torch.randn(16, 3, 12, 12)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 32), nn.Linear(32, 10)
        layer = nn.TransformerEncoderLayer(32, 4, 64, 0, nn.GELU("tanh"), batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1], tokens.device)
        return self.head(self.layers(self.embed(tokens), mask, is_causal=True).mean(1))


def transformer():
    return Transformer(), torch.randint(50, (16, 8))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(4, 8, batch_first=True), nn.GRU(8, 10, batch_first=True)

    def forward(self, x):
        return 4 * self.gru(self.lstm(x)[0])[1][0]


def recurrent():
    return Recurrent(), torch.randn(16, 5, 4)


def losses(model, inputs, optimizer, device, half=None):
    model, inputs = copy.deepcopy(model).to(device), inputs.to(device)
    optimizer, labels = optimizer(model.parameters()), torch.arange(16, device=device) % 10
    scaler = torch.amp.GradScaler(device, 1024, enabled=half == torch.float16)
    found = []
    for _ in range(20):
        with torch.autocast(device, half, enabled=bool(half)):
            loss = nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
        found.append(loss.item())
    assert found[-1] < 0.95 * found[0]
    return found


SGD = partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=0.01)
ADAMW = partial(torch.optim.AdamW, lr=0.005)


@pytest.mark.parametrize("make", [cnn, transformer, recurrent])
@pytest.mark.parametrize(
    "optimizer",
    [SGD, ADAMW, partial(ADAMW, foreach=False), partial(ADAMW, fused=True)],
    ids=["SGD", "AdamW", "one by one", "fused"],
)
def test_losses_match(make, optimizer):
    job = *make(), optimizer
    assert_close(losses(*job, "npu"), losses(*job, "cpu"), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("make", [cnn, transformer])
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_losses_match_under_autocast(make, half):
    job = *make(), ADAMW
    assert_close(losses(*job, "npu", half), losses(*job, "cpu"), rtol=0.05, atol=0.02)
