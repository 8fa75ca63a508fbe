"""The extras that engines compute with. A kernel is handed out once its library has loaded.

Importing one takes seconds, and no device is held meanwhile.
"""

from collections.abc import Callable

from ...effects import Effect, Libraries, LoadLibraries

Waiter = Callable[[str], None]
"""Gets the reason why they cannot be loaded, or nothing."""


class LibraryLoads:
    def __init__(self, effects: list[Effect]) -> None:
        self._effects = effects
        self._waiters: dict[Libraries, list[Waiter]] = {}

    def join(self, libraries: Libraries, waiter: Waiter) -> None:
        if libraries not in self._waiters:
            self._effects.append(LoadLibraries(libraries))
        self._waiters.setdefault(libraries, []).append(waiter)

    def leave(self, libraries: Libraries, waiter: Waiter) -> None:
        self._waiters[libraries].remove(waiter)

    def loaded(self, libraries: Libraries, error: str) -> None:
        for waiter in self._waiters.pop(libraries, ()):
            waiter(error)
