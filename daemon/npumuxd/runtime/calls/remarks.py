"""Passes on an engine's remark about a command, as a finding or as a warning."""

from npumux_protocol.findings import Culprit, Finding
from npumux_protocol.messages import Advisory

from ...checker.remarks import Remark
from ...effects import Compute
from ..tenant import Tenant


def pass_on(tenant: Tenant, command: Compute, remark: Remark) -> None:
    """A strict tenant needs no warning, because the engine has refused the command."""
    kind, subject, message, advice = remark
    settings = tenant.process.settings
    if not kind:
        tenant.process.tell(Advisory(message))
    elif settings.is_checked:
        culprit = Culprit("", command.kernel.name, command.site)
        tenant.process.findings.add(Finding(kind, message, advice, (culprit,)), subject)
    elif not settings.is_strict:
        tenant.kernels.advise(message)
