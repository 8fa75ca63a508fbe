"""Decodes several requests at once with a paged KV cache, as an inference server does.

Each step packs the new tokens of all running requests end to end: a whole prompt for a request that
has just begun, and one token for the others. The keys and values of all requests share one pool of
blocks. The model is HuggingFaceTB/SmolLM2-135M-Instruct (Apache 2.0), and any plain Llama will do.

    npumux run --private -- python examples/pytorch/paged_decoding.py PROMPT...
"""

import sys
from dataclasses import dataclass, field
from itertools import accumulate

import torch
import torch_npu
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONGEST = 2048


@dataclass
class Request:
    tokens: list[int]
    length: int
    """How many tokens it has when it is done."""
    cached: int = 0
    """How many of its tokens have their keys and values in the pool."""
    blocks: list[int] = field(default_factory=list)


class Server:
    def __init__(self, model, blocks=8, block_size=128):
        self.model, self.block_size = model, block_size
        self.free_blocks = list(range(blocks))
        config = model.config
        self.heads, self.key_heads = config.num_attention_heads, config.num_key_value_heads
        self.head_size = config.head_dim
        shape = config.num_hidden_layers, 2, blocks, block_size, self.key_heads, self.head_size
        self.pool = torch.empty(shape, dtype=model.dtype, device="npu")
        angles = torch.arange(LONGEST)[:, None] * model.model.rotary_emb.inv_freq.float().cpu()
        self.cos_sin = torch.cat([angles.cos(), angles.sin()], 1).to("npu", model.dtype)
        # The causal mode takes a mask of this one size, whatever the lengths.
        self.causal = torch.ones(2048, 2048, dtype=torch.bool).triu(1).npu()

    @torch.no_grad()
    def decode(self, prompts, new_tokens):
        """Continues each prompt greedily. A request waits until there are blocks for all of it."""
        requests = [Request([*each], len(each) + new_tokens) for each in prompts]
        waiting, running = requests.copy(), []
        while waiting or running:
            while waiting and self.admit(waiting[0]):
                running.append(waiting.pop(0))
            if not running:
                raise ValueError("a request is larger than the pool")
            for request, token in zip(running, self.step(running).argmax(1).tolist(), strict=True):
                request.cached = len(request.tokens)
                request.tokens.append(token)
                if len(request.tokens) == request.length:
                    self.free_blocks += request.blocks
            running = [each for each in running if len(each.tokens) < each.length]
        return [each.tokens for each in requests]

    def admit(self, request):
        count = -(-request.length // self.block_size)
        if count <= len(self.free_blocks):
            request.blocks = [self.free_blocks.pop() for _ in range(count)]
        return bool(request.blocks)

    def step(self, requests):
        """Gives the logits that follow each request's last token."""
        size = self.block_size
        new = [(each, at) for each in requests for at in range(each.cached, len(each.tokens))]
        tokens = torch.tensor([each.tokens[at] for each, at in new]).npu()
        positions = torch.tensor([at for _, at in new]).npu()
        slots = torch.tensor([each.blocks[at // size] * size + at % size for each, at in new]).npu()
        widest = max(len(each.blocks) for each in requests)
        table = [each.blocks + [0] * (widest - len(each.blocks)) for each in requests]
        ends = [*accumulate(len(each.tokens) - each.cached for each in requests)]
        batch = {
            "block_table": torch.tensor(table, dtype=torch.int32).npu(),
            "actual_seq_lengths": ends,
            "actual_seq_lengths_kv": [len(each.tokens) for each in requests],
        }

        x = self.model.model.embed_tokens(tokens)
        for layer, caches in zip(self.model.model.layers, self.pool, strict=True):
            normal = rms_norm(layer.input_layernorm, x)
            x = x + self.attend(layer.self_attn, normal, positions, slots, caches, batch)
            normal, mlp = rms_norm(layer.post_attention_layernorm, x), layer.mlp
            both = torch.cat([mlp.gate_proj(normal), mlp.up_proj(normal)], 1)
            x = x + mlp.down_proj(torch_npu.npu_swiglu(both))
        return self.model.lm_head(rms_norm(self.model.model.norm, x[[end - 1 for end in ends]]))

    def attend(self, layer, x, positions, slots, caches, batch):
        query, key = torch_npu.npu_mrope(
            positions, layer.q_proj(x), layer.k_proj(x), self.cos_sin, self.head_size
        )
        query, key, value = (
            each.view(len(x), -1, self.head_size) for each in (query, key, layer.v_proj(x))
        )
        torch_npu.npu_scatter_pa_kv_cache(key, value, *caches, slots, cache_mode="Norm")
        result, _ = torch_npu.npu_fused_infer_attention_score(
            query,
            *caches.flatten(3),
            input_layout="TND",
            num_heads=self.heads,
            num_key_value_heads=self.key_heads,
            scale=self.head_size**-0.5,
            atten_mask=self.causal,
            sparse_mode=3,
            block_size=self.block_size,
            **batch,
        )
        return layer.o_proj(result.flatten(1))


def rms_norm(layer, x):
    return torch_npu.npu_rms_norm(x, layer.weight, layer.variance_epsilon)[0]


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    server = Server(AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float16).npu())
    for tokens in server.decode([tokenizer.encode(each) for each in sys.argv[1:]], new_tokens=8):
        print(repr(tokenizer.decode(tokens)))
