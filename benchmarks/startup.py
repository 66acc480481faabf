"""Start-up of ``nextfold --help`` beside importing pydantic and cyclopts, as whole processes."""

import os
import subprocess
import sys
import tempfile
import time

REPEATS = 15
PEER = "import pydantic, cyclopts"
COMMANDS = {
    "pass": ["-c", "pass"],
    PEER: ["-c", PEER],
    "import nextfold": ["-c", "import nextfold"],
    "nextfold --help": ["-m", "nextfold", "--help"],
    "nextfold run --help": ["-m", "nextfold", "run", "--help"],
}


def seconds(arguments: list[str], environment: dict[str, str]) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # The first round compiles bytecode, as an installation does. The best round counts.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [
            {name: seconds(arguments, environment) for name, arguments in COMMANDS.items()}
            for _ in range(REPEATS)
        ]
    best = {name: min(times[name] for times in rounds) for name in COMMANDS}
    print(f"| command | ms, best of {REPEATS} | ratio to `{PEER}` |\n|---|---|---|")
    for name, value in best.items():
        print(f"| `{name}` | {value * 1000:.0f} | {value / best[PEER]:.2f} |")


if __name__ == "__main__":
    main()
