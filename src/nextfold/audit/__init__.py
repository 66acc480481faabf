"""Checks of a plan against its table: broken promises stop a run, and cautions warn."""

from nextfold.audit.checks import audit
from nextfold.audit.finding import Finding, raise_if_failed, raise_if_stopped

__all__ = ["Finding", "audit", "raise_if_failed", "raise_if_stopped"]
