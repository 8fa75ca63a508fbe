"""Scheduling policies, by the name that `npumuxd --policy` takes."""

from .alternate import Alternate
from .deadline import Deadline
from .feedback import Feedback
from .policy import Policy
from .priority import Priority
from .share import Share

POLICIES: dict[str, type[Policy]] = {
    policy.name: policy for policy in (Priority, Share, Deadline, Feedback, Alternate)
}
