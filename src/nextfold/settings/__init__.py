"""One definition of every option, for keywords, flags and TOML keys. Imports only pydantic."""

from nextfold.settings.plan import PlanSettings
from nextfold.settings.run import Settings
from nextfold.settings.table import TableSettings

__all__ = ["PlanSettings", "Settings", "TableSettings"]
