"""Has a call refused on each of torch_npu's routes, and prints how that and later work ended."""

import json
import multiprocessing

import torch
import torch_npu


def legacy_operator():
    torch_npu.npu_diou(torch.ones(4, 2).npu(), torch.ones(4, 2).npu()).cpu()


def first_phase():
    torch_npu.npu_dynamic_mx_quant(torch.ones(2, 64).half().npu())[0].cpu()


def second_phase():
    x = torch.ones(2).npu()
    nowhere = torch_npu._C._construct_storage_from_data_pointer(x.data_ptr() * 2, x.device, 8)
    metadata = {"size": [2], "stride": [1], "storage_offset": 0, "nbytes": 8, "npu_format": 2}
    metadata |= {"dtype": x.dtype, "device": x.device}
    (x * torch_npu._C._construct_NPU_Tensor_From_Storage_And_Metadata(metadata, nowhere)).cpu()


def runtime_call():
    torch.npu.get_stream_limit(torch.npu.current_stream())


def device_fault():
    torch.ones(2).npu()[torch.tensor([7]).npu()].cpu()


def compute(ones):
    return (ones * 3 - 2).tolist()


def copy_behind_an_event(ones):
    host, event = torch.zeros(3).pin_memory(), torch.npu.Event()
    host.copy_(ones, non_blocking=True)
    event.record()
    event.synchronize()
    return host.tolist()


def copy_within_the_device(ones):
    copy = torch.empty_like(ones).copy_(ones)
    torch.npu.synchronize()
    return copy.tolist()


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except RuntimeError as error:
        return str(error)


def attempt(route):
    ones = torch.ones(3).npu()
    first = outcome(route)
    later = [
        outcome(each, ones) for each in (compute, copy_behind_an_event, copy_within_the_device)
    ]
    print(json.dumps([route.__name__, first, later]), flush=True)


for route in (legacy_operator, first_phase, second_phase, runtime_call, device_fault):
    child = multiprocessing.get_context("fork").Process(target=attempt, args=[route])
    child.start()
    child.join()
