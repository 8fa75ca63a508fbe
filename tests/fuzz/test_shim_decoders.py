"""Whatever a daemon says, a program ends by its own choice: no crash, and no hang."""

import math
from collections import Counter
from pathlib import Path

from rig.fuzzing import SCALE, Fuzzer, allow_time
from rig.lying_daemon import LyingDaemon
from rig.processes import PATIENCE_SECONDS

EXAMPLE = Path(__file__).parents[2] / "examples" / "add.c"


@allow_time
def test_a_damaged_answer_or_notice(daemon, native, tmp_path):
    def run(fuzzer, lie_at):
        mock = LyingDaemon(tmp_path, daemon, fuzzer, lie_at)
        with native.start(mock, program) as process:
            with mock:
                mock.serve()
            _, errors = process.communicate(timeout=PATIENCE_SECONDS)
        return process.returncode, errors, mock.told

    program = native.build(EXAMPLE)
    status, errors, messages = run(None, math.inf)
    assert (status, errors) == (0, "")
    counts = Counter()
    for round_ in range(200 * SCALE):
        status, errors, _ = run(Fuzzer(round_), round_ % messages)
        assert status in (0, 1), f"round {round_}: {errors}"
        assert "Sanitizer" not in errors
        counts["refused" if status else "harmless"] += 1
    print(dict(counts))
    assert counts["refused"] > counts["harmless"]
