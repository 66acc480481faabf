"""Set up a virtual environment on first use, then run the tests, the linters or a script in it.

python go.py recipes/grouped.py
python go.py test
python go.py lint

It installs with pip or, many times faster, with the uv whose path is in the variable UV.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / f".venv-{sys.version_info.major}.{sys.version_info.minor}"
PYTHON = str(HOME / ("Scripts" if os.name == "nt" else "bin") / "python")


def call(*arguments: str, cwd: Path | None = None) -> None:
    if status := subprocess.call([PYTHON, *arguments], cwd=cwd):
        sys.exit(status)


def install(extra: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = HOME / f"{extra}-{hashlib.sha256(wanted).hexdigest()[:16]}.installed"
    if done.exists() or done.with_name(done.name.replace(extra, "dev")).exists():  # It has all.
        return
    print(f"Installing into {HOME.name}. This takes a few minutes, once.", file=sys.stderr)
    venv.create(HOME, with_pip=True)
    install = ["pip", "install", "-q", "-c", "constraints.txt", "-e", f".[{extra}]"]
    if uv := os.environ.get("UV"):
        subprocess.run([uv, *install, "--python", PYTHON], cwd=ROOT, check=True)
    else:
        call("-m", *install, cwd=ROOT)
    done.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("nextfold needs Python 3.11 or newer.")
    first, *rest = sys.argv[1:] or [""]
    if first not in ("test", "lint") and not first.endswith(".py"):
        sys.exit(__doc__)
    install("dev" if first in ("test", "lint") or "benchmarks" in Path(first).parts else "data")
    if first == "test":
        call("-m", "pytest", "-n", "2", *rest, cwd=ROOT)
    elif first == "lint":
        for tool in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
            call("-m", *tool, cwd=ROOT)
    else:
        call(first, *rest)


if __name__ == "__main__":
    main()
