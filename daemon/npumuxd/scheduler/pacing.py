"""Spreads long work over several steps, so that no tenant keeps the daemon from the others.

Closing a tenant with a million queued commands takes a second or more. Such work is written as a
task: a generator that does a little at a time and yields the effort that this took. Each tenant
may spend a fixed effort in one step, and whatever is left of its tasks waits for later steps.

The core reads no clock, so effort is counted by hand. One unit is a few microseconds.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from .stream import Account

Effort = int
Task = Iterator[Effort]

EFFORT_PER_STEP = 256
CHEAP_ITEMS = 32
"""How many very small operations, such as looking at a list's items, count as one unit."""


def _reraise(_: Account, error: Exception) -> None:
    raise error


class Pacer:
    """Runs each tenant's tasks in order, and reports an exception as that tenant's crash."""

    def __init__(self, on_crash: Callable[[Account, Exception], None] = _reraise) -> None:
        self.on_crash = on_crash
        self.postponed: deque[Account] = deque()
        """The tenants whose tasks wait for a later step. They take turns, one in each step."""
        self._runnable: deque[Account] = deque()
        self._tasks: dict[Account, deque[Task]] = {}
        self._spent: dict[Account, Effort] = {}
        self._is_running = False

    def begin_step(self) -> None:
        self._spent.clear()
        if self.postponed:
            self._runnable.append(self.postponed.popleft())
            self._run_all()

    def is_busy(self, account: Account) -> bool:
        """Whether the tenant has unfinished tasks, or has spent its effort for this step."""
        return account in self._tasks or self._spent.get(account, 0) >= EFFORT_PER_STEP

    def charge(self, account: Account, effort: Effort) -> None:
        """Counts work that was done outside a task."""
        self._spent[account] = self._spent.get(account, 0) + effort

    def run(self, account: Account, task: Task) -> None:
        """Runs the task after the tenant's earlier ones. One task never interrupts another."""
        if account in self._tasks:
            self._tasks[account].append(task)
            return
        self._tasks[account] = deque((task,))
        self._runnable.append(account)
        if not self._is_running:
            self._run_all()

    def call_in_order(self, account: Account, action: Callable[[], None]) -> None:
        """Calls the function once the tenant's tasks so far have finished."""
        if account in self._tasks:
            self.run(account, _calling(action))
        else:
            action()

    def call_soon(self, account: Account, action: Callable[[], None]) -> None:
        """Calls the function now, unless the tenant has spent its effort for this step."""
        spent = self._spent.get(account, 0)
        if spent < EFFORT_PER_STEP:
            self._spent[account] = spent + 2
            self.guard(account, action)
        else:
            self.run(account, _calling(action))

    def guard(self, account: Account, action: Callable[..., None], *arguments: Any) -> None:
        """Calls the function now, on the tenant's behalf."""
        try:
            action(*arguments)
        except Exception as error:
            self.on_crash(account, error)

    def _run_all(self) -> None:
        self._is_running = True
        try:
            while self._runnable:
                self._run_tasks_of(self._runnable.popleft())
        finally:
            self._is_running = False

    def _run_tasks_of(self, account: Account) -> None:
        tasks, spent = self._tasks[account], self._spent
        while tasks and spent.get(account, 0) < EFFORT_PER_STEP:
            try:
                effort = next(tasks[0], None)
            except Exception as error:
                effort = None
                self.on_crash(account, error)
            if effort is None:
                tasks.popleft()
                effort = 1
            spent[account] = spent.get(account, 0) + effort
        if tasks:
            self.postponed.append(account)
        else:
            del self._tasks[account]


def emptying(items: list[Any] | deque[Any] | dict[Any, Any] | set[Any]) -> Task:
    """A task that empties a container, since freeing a million objects at once takes too long."""
    pop = items.popitem if isinstance(items, dict) else items.pop
    while items:
        for _ in range(min(len(items), CHEAP_ITEMS)):
            pop()
        yield 4


def _calling(action: Callable[[], None]) -> Task:
    action()
    yield 1
