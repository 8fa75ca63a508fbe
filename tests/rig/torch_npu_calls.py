"""Lets a test of torch_npu keep its tensors on the CPU."""

import torch
import torch_npu


def call(name, *arguments, **keywords):
    """Calls a function of torch_npu with tensors from the CPU, and brings its results back."""

    def moved(x, device):
        if isinstance(x, list | tuple):
            return [moved(each, device) for each in x]
        return x.to(device) if torch.is_tensor(x) else x

    keywords = {key: moved(each, "npu") for key, each in keywords.items()}
    return moved(getattr(torch_npu, name)(*moved(arguments, "npu"), **keywords), "cpu")
