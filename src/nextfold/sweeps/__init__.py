"""Many experiments, on this machine or on a Dask cluster.

The package is not called ``sweep``, because importing it would then hide the function ``nf.sweep``.
"""

from nextfold.sweeps.driver import sweep
from nextfold.sweeps.results import Sweep

__all__ = ["Sweep", "sweep"]
