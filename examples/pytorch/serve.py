"""Continues each line of its input with distilbert/distilgpt2 (Apache 2.0), and says how soon."""

import sys
import time

import torch_npu  # noqa: F401
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME).to("npu")

for line in filter(str.strip, sys.stdin):
    start = time.perf_counter()
    prompt = tokenizer(line.strip(), return_tensors="pt").to("npu")
    tokens = model.generate(**prompt, max_new_tokens=8, pad_token_id=tokenizer.eos_token_id)
    text = tokenizer.decode(tokens[0].tolist())
    print(f"{1000 * (time.perf_counter() - start):.0f} ms: {text!r}", flush=True)
