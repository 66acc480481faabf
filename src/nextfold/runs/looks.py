"""How often the same test rows have been scored before."""

from contextlib import suppress
from pathlib import Path

import orjson

from nextfold.runs.folder import PARTIAL
from nextfold.runs.manifest import MANIFEST


def earlier_looks(output: Path, data_fingerprint: str, test_fingerprint: str) -> int:
    """Count the runs beside `output` that have scored the same test rows of the same data."""
    output = Path(output).resolve()
    looks = 0
    for folder in output.parent.iterdir():
        if folder == output or folder.name.endswith(PARTIAL):
            continue
        # A neighbour can be anything, and what is not a readable run has looked at nothing.
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (folder / MANIFEST).is_file():
                manifest = orjson.loads((folder / MANIFEST).read_bytes())
                looks += (
                    manifest["data"]["fingerprint"] == data_fingerprint
                    and manifest["plan_fingerprints"]["test"] == test_fingerprint
                    and "test_predictions.csv" in manifest["checksums"]
                )
    return looks
