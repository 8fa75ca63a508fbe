"""Trains a tiny Llama with the Hugging Face Trainer on whatever devices it finds.

Usage: accelerate launch trainer.py FOLDER. Without a launcher, it uses the CPU.
"""

import json
import os
import sys
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

BATCH = 8

folder = sys.argv[1]
arguments = TrainingArguments(
    folder,
    use_cpu="WORLD_SIZE" not in os.environ,
    max_steps=6,
    learning_rate=0.01,
    logging_steps=1,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
)
arguments.per_device_train_batch_size = BATCH // arguments.world_size
torch.manual_seed(0)
sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
model = LlamaForCausalLM(LlamaConfig(vocab_size=64, num_hidden_layers=2, **sizes))
texts = [{"input_ids": each, "labels": each} for each in torch.randint(64, (2 * BATCH, 12))]
trainer = Trainer(model, arguments, train_dataset=texts)
trainer.train()

losses = [each["loss"] for each in trainer.state.log_history if "loss" in each]
report = {"device": str(arguments.device), "losses": losses}
Path(folder, f"{arguments.process_index}.json").write_text(json.dumps(report))
trainer.accelerator.end_training()
