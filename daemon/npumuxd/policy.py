"""What a package needs to add a scheduling policy. Nothing else in `npumuxd` is public."""

from .scheduler.policies.policy import Policy, Turn
from .scheduler.policies.ranked import Place, Ranked
from .scheduler.stream import Hints, Stream

__all__ = ["Hints", "Place", "Policy", "Ranked", "Stream", "Turn"]
