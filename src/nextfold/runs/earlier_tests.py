"""How often the same test rows have been scored before."""

from contextlib import suppress
from pathlib import Path

from nextfold.records import MANIFEST, read_manifest
from nextfold.runs.folder import PARTIAL


def earlier_tests(output: Path, test_set: tuple[str, str]) -> int:
    """Count the runs beside `output` that have scored this `Manifest.test_set`."""
    output, count = Path(output).resolve(), 0
    for folder in output.parent.iterdir():
        if folder == output or folder.name.endswith(PARTIAL):
            continue
        # A neighbour can be anything, and what is not a readable run has scored nothing.
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (folder / MANIFEST).is_file():
                manifest = read_manifest(folder)
                count += manifest.is_tested and manifest.test_set == test_set
    return count
