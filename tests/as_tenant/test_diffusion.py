"""A step of diffusers' text-conditioned UNet, against PyTorch on the CPU."""

import diffusers
import torch
from diffusers.models import activations
from torch.nn import functional
from torch.testing import assert_close


def test_a_guided_denoising_step(monkeypatch):
    unet = diffusers.UNet2DConditionModel(
        block_out_channels=(32, 64),
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        layers_per_block=1,
        attention_head_dim=2,
        cross_attention_dim=24,
    )
    latents, prompts = torch.randn(1, 4, 16, 16), torch.randn(2, 7, 24)

    @torch.no_grad()
    def denoised(device):
        scheduler = diffusers.DDIMScheduler(clip_sample=False)
        scheduler.set_timesteps(4, device)
        x, moment = latents.to(device), scheduler.timesteps[0]
        noises = unet.to(device)(torch.cat([x, x]), moment, prompts.to(device)).sample
        plain, prompted = noises.chunk(2)
        return noises, scheduler.step(plain + 7.5 * (prompted - plain), moment, x).prev_sample

    # Wherever torch_npu is installed, diffusers calls its GeGLU, which approximates the GELU.
    with monkeypatch.context() as patch:
        patch.setattr(activations, "is_torch_npu_available", lambda: False)
        patch.setattr(
            activations.GEGLU, "gelu", lambda _, x: functional.gelu(x, approximate="tanh")
        )
        expected = denoised("cpu")
    assert_close(denoised("npu"), expected, rtol=1e-3, atol=1e-3, check_device=False)
