"""The README's training job and urgent service, on one device."""

import sys
from pathlib import Path

import pytest
import transformers

EXAMPLES = Path(__file__).parents[2] / "examples" / "pytorch"


@pytest.mark.timeout(600)
def test_the_service_preempts_the_training_job_and_both_are_right(start_npumux):
    generate = transformers.pipeline("text-generation", "distilbert/distilgpt2", device="cpu")
    (expected,) = generate("The capital of France", max_new_tokens=8, do_sample=False)

    daemon = start_npumux("--devices", "1", "--memory", "2G")
    service = daemon.start(sys.executable, "-B", EXAMPLES / "serve.py", priority=9)
    job = daemon.start(sys.executable, "-B", EXAMPLES / "train.py", "1000000")
    losses = [float(job.stdout.readline().split()[-1])]
    answer, errors = service.communicate("The capital of France\n")
    assert answer.endswith(f" ms: {expected['generated_text']!r}\n"), errors
    assert daemon.tenants()[job.pid].preemptions > 0
    losses += [float(job.stdout.readline().split()[-1]) for _ in range(3)]
    assert losses[-1] < losses[0] / 2
