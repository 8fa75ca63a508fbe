"""Runs trials on every core, and remembers their results."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import active_children, get_context

from npumuxd.system.linux import die_with_parent

from ..files import WorkloadError
from .trials import Question, Result, Trial

_question: Question
"""What a worker process was started for."""


class Pool:
    def __init__(self, executor: ProcessPoolExecutor, cores: int) -> None:
        self.cores = cores
        self.results: dict[Trial, Result] = {}
        self._executor = executor

    def run(self, trials: Iterable[Trial], progress: Callable[[float], None]) -> None:
        """Run those of the trials that have no result yet."""
        new = [each for each in dict.fromkeys(trials) if each not in self.results]
        futures = {self._executor.submit(_run, trial): trial for trial in new}
        for done, future in enumerate(as_completed(futures), 1):
            self.results[futures[future]] = future.result()
            progress(done / len(futures))


@contextmanager
def pool_for(question: Question) -> Iterator[Pool]:
    """The workers are forked, so they share the logs and profiles that have been read."""
    cores, others = len(os.sched_getaffinity(0)), {*active_children()}
    with ProcessPoolExecutor(
        cores, get_context("fork"), _begin, (question, os.getpid())
    ) as workers:
        try:
            yield Pool(workers, cores)
        except BrokenProcessPool:
            raise WorkloadError("a trial's process died, perhaps for lack of memory") from None
        except BaseException:
            for worker in {*active_children()} - others:  # Or leaving would wait for every trial.
                worker.kill()
            raise


def _begin(question: Question, parent: int) -> None:
    global _question
    _question = question
    die_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(trial: Trial) -> Result:
    return _question.run(trial)
