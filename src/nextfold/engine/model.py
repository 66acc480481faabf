"""The engine's winner as one of our models."""

import sys
from dataclasses import dataclass

import numpy as np

from nextfold.engine import processes, worker
from nextfold.engine.handover import Handover
from nextfold.errors import InputError
from nextfold.features import Inputs
from nextfold.saving import Code, saved


@saved
@dataclass(frozen=True)
class AutoMLModel:
    """The mean of the winner's fold models.

    ``archive`` holds their files, zipped. Pickles are among them, so loading it needs trust.
    """

    handover: Handover
    archive: Code

    @property
    def needs_frame(self) -> bool:
        return any(each.kind == "text" for each in self.handover.inputs)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        call = self.archive.value, self.handover.frame(inputs)
        if "supervised" in sys.modules:  # Only importing it and training disturb a process.
            return self.handover.predictions(worker.predict(*call))
        if not processes.installed():
            raise InputError(
                f"Cannot predict with the engine's own model, because {processes.NOT_INSTALLED}. "
                "Install nextfold with all its dependencies."
            )
        with processes.borrowed() as process:
            process.submit(worker.predict, *call)
            return self.handover.predictions(process.result())
