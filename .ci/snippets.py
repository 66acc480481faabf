"""Run the sh blocks and then the python blocks of each page of the manual, in a scratch folder."""

import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|python|toml)(?: +(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)

sales = runpy.run_path(str(ROOT / "recipes/your_data.py"))["load"]()
environment = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}
pages = [Path(name) for name in sys.argv[1:]] or [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def run_page(page: Path) -> bool:
    """Whether all its blocks ran. Their output is shown only if one fails."""
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        sales.to_csv(Path(folder, "sales.csv"), index=False)
        commands, python = [], ""
        for language, name, code in BLOCK.findall(page.read_text(encoding="utf-8")):
            if name:
                Path(folder, name).write_text(code, encoding="utf-8")
            elif language == "python":
                python += code  # Later blocks build on earlier ones.
            elif language == "sh":
                commands.append(["bash", "-ec", code])
        for command in [*commands, [sys.executable, "-c", python]]:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            if done.returncode:
                print(
                    f"A snippet of {page.name} failed:\n{command[-1]}\n{done.stdout}{done.stderr}"
                )
                return False
    print(f"The snippets of {page.name} ran in {time.monotonic() - began:.0f} s.")
    return True


with ThreadPoolExecutor(2) as pool:
    sys.exit(0 if all(list(pool.map(run_page, pages))) else 1)
