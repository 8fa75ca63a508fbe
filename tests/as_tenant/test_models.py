"""Whole models, against PyTorch on the CPU."""

import copy
import runpy
from pathlib import Path

import pytest
import torch
import transformers
from torch.testing import assert_close

pytestmark = [pytest.mark.timeout(600), pytest.mark.usefixtures("inference")]

EXAMPLES = Path(__file__).parents[2] / "examples"
SENTENCES = ["The quick brown fox jumps over the lazy dog.", "A short one."]


@pytest.fixture
def inference():
    with torch.no_grad():
        yield


def test_resnet18():
    model = runpy.run_path(EXAMPLES / "models" / "resnet.py")["resnet18"]()
    expected = model(images := torch.randn(2, 3, 224, 224))
    assert_close(model.npu()(images.npu()).cpu(), expected, rtol=1e-4, atol=1e-4)


def test_distilbert_with_padding():
    name = "distilbert/distilbert-base-uncased"
    model = transformers.AutoModel.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    # Asked for either GELU, torch_npu calls the operator that approximates it.
    reference = transformers.AutoModel.from_pretrained(name, activation="gelu_pytorch_tanh")
    expected = reference(**inputs).last_hidden_state
    found = model.npu()(**inputs.to("npu")).last_hidden_state
    assert_close(found.cpu(), expected, rtol=1e-4, atol=1e-4)


def assert_generates_alike(model, inputs):
    settings = {"max_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    settings |= {"output_logits": True, "return_dict_in_generate": True}
    expected = model.generate(**inputs, **settings)
    inputs = {name: each.npu() for name, each in inputs.items()}
    found = model.npu().generate(**inputs, **settings)
    assert found.sequences.tolist() == expected.sequences.tolist()
    assert_close(found.logits, expected.logits, rtol=1e-4, atol=1e-3, check_device=False)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_gpt2_generates(attention):
    name = "openai-community/gpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, attn_implementation=attention)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    assert_generates_alike(model, tokenizer(SENTENCES, padding=True, return_tensors="pt"))


def tiny(kind=transformers.LlamaConfig):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = kind(vocab_size=256, initializer_range=0.2, **sizes, **heads)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def test_llama_generates():
    assert_generates_alike(tiny(), {"input_ids": torch.randint(3, 256, (2, 9))})


def test_a_mixture_of_experts_generates():
    model = tiny(transformers.MixtralConfig)
    assert_generates_alike(model, {"input_ids": torch.randint(3, 256, (2, 9))})


@pytest.mark.parametrize(("dtype", "error"), [(torch.float16, 0.01), (torch.bfloat16, 0.08)])
def test_llama_in_half_precision(dtype, error):
    model, tokens = tiny(), torch.randint(256, (2, 9))
    expected = model(tokens).logits
    with torch.autocast("npu", dtype):
        mixed = copy.deepcopy(model).npu()(tokens.npu()).logits
    for found in (mixed, model.to("npu", dtype)(tokens.npu()).logits):
        assert found.dtype == dtype
        assert (found.cpu() - expected).norm() < error * expected.norm()


def test_flash_attention_2_on_a_padded_batch():
    model, tokens = tiny().half(), torch.randint(3, 256, (2, 9))
    is_real = torch.arange(9) >= torch.tensor([[0], [4]])
    reference = copy.deepcopy(model).float()
    model.npu().set_attn_implementation("flash_attention_2")
    with torch.enable_grad():
        expected = reference(tokens, attention_mask=is_real).logits[is_real]
        found = model(tokens.npu(), attention_mask=is_real.npu()).logits.cpu()[is_real]
        slope = torch.randn_like(expected)
        for each in expected, found:
            (each * slope).sum().backward()
    weights = (each.model.layers[0].self_attn.k_proj.weight for each in (model, reference))
    for ours, theirs in (found, expected), [each.grad for each in weights]:
        assert (ours.cpu() - theirs).norm() < 0.01 * theirs.norm()


def test_paged_decoding_gives_the_tokens_of_transformers():
    """The pool is too small for all requests at once, so later ones reuse the blocks of others."""
    model, prompts = tiny(), [torch.randint(3, 256, [each]) for each in (30, 3, 14, 20)]
    settings = {"max_new_tokens": 6, "do_sample": False, "eos_token_id": None}
    expected = [model.generate(each[None], **settings)[0].tolist() for each in prompts]
    server = runpy.run_path(EXAMPLES / "pytorch" / "paged_decoding.py")["Server"]
    found = server(model.npu(), blocks=5, block_size=16).decode([x.tolist() for x in prompts], 6)
    assert found == expected
