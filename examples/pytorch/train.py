"""Usage: python train.py [STEPS]. Teaches a small network to find the brightest channel."""

import sys

import torch
import torch_npu  # noqa: F401
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    *(nn.Conv2d(3, 64, 3), nn.BatchNorm2d(64), nn.ReLU()),
    *(nn.Conv2d(64, 128, 3), nn.BatchNorm2d(128), nn.ReLU()),
    *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 3)),
).to("npu")
optimizer = torch.optim.AdamW(model.parameters(), 0.01)

for step in range(int(sys.argv[1]) if sys.argv[1:] else 300):
    images = torch.randn(32, 3, 1, 1, device="npu") + torch.randn(32, 3, 32, 32, device="npu")
    loss = nn.functional.cross_entropy(model(images), images.mean((2, 3)).argmax(1))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 10 == 0:
        print(f"step {step}: loss {loss.item():.3f}", flush=True)
