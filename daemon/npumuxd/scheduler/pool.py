"""Each tenant's pool of engines. An engine is leased to one stream for one batch."""

from collections.abc import Callable
from itertools import count

from ..effects import Effect, EngineId, KillEngine, Libraries, PauseEngine, StartEngine
from .stream import Account, Flight, Stream

IDLE_ENGINES_PER_TENANT = 4


class EnginePool:
    def __init__(self, effects: list[Effect]) -> None:
        self._effects = effects
        self._ids = count(1)
        self._idle: dict[Account, list[EngineId]] = {}
        self._leases: dict[EngineId, Stream] = {}
        self._death_listeners: dict[EngineId, list[Callable[[], None]]] = {}
        self._outdated: set[EngineId] = set()
        """Leased engines that lack a library which their tenant has come to need."""

    def warm(self, account: Account) -> None:
        """Start a tenant's first engine now, so that its first command need not wait for one."""
        if account not in self._idle:
            self._idle[account] = [self._start(account)]

    def equip(self, account: Account, libraries: Libraries) -> None:
        """From now on the tenant's engines have these too."""
        if not libraries <= account.libraries:
            account.libraries |= libraries
            leases = self._leases.items()
            self._outdated.update(each for each, stream in leases if stream.account is account)
            self.dismiss(account)
            self.warm(account)

    def lease(self, stream: Stream) -> EngineId:
        idle = self._idle.setdefault(stream.account, [])
        engine = idle.pop() if idle else self._start(stream.account)
        self._leases[engine] = stream
        return engine

    def next_engine(self, account: Account) -> EngineId | None:
        """The idle engine that the tenant's next lease will take."""
        idle = self._idle.get(account)
        return idle[-1] if idle else None

    def lessee(self, engine: EngineId) -> Stream | None:
        return self._leases.get(engine)

    def lessees(self, account: Account) -> list[Stream]:
        """The tenant's streams that have commands on an engine."""
        return [stream for stream in self._leases.values() if stream.account is account]

    def recall(self, flight: Flight) -> None:
        """Have the engine hand back the commands that it has not begun."""
        if flight.engine is not None and not flight.is_recalled:
            flight.is_recalled = True
            self._effects.append(PauseEngine(flight.engine))

    def release(self, engine: EngineId) -> None:
        idle = self._idle[self._leases.pop(engine).account]
        if engine in self._outdated:
            self._effects.append(KillEngine(engine))
            return
        idle.append(engine)
        if len(idle) > IDLE_ENGINES_PER_TENANT:
            self._effects.append(KillEngine(idle.pop(0)))

    def destroy(self, engine: EngineId, listeners: list[Callable[[], None]]) -> None:
        """End a lease by killing the engine. The listeners are called once it is gone."""
        del self._leases[engine]
        self._death_listeners[engine] = listeners
        self._effects.append(KillEngine(engine))

    def forget(self, engine: EngineId) -> None:
        """The engine's process is gone."""
        self._outdated.discard(engine)
        for listener in self._death_listeners.pop(engine, ()):
            listener()
        if self._leases.pop(engine, None) is None:
            for idle in self._idle.values():
                if engine in idle:
                    idle.remove(engine)

    def dismiss(self, account: Account) -> None:
        self._effects.extend(KillEngine(engine) for engine in self._idle.pop(account, ()))

    def _start(self, account: Account) -> EngineId:
        engine = next(self._ids)
        self._effects.append(StartEngine(engine, account.id, account.libraries))
        return engine
