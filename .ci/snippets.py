"""Run the sh and python blocks of each page of the manual, in order, in a scratch folder."""

import os
import re
import runpy
import subprocess
import sys
import tempfile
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
for page in pages:
    with tempfile.TemporaryDirectory() as folder:
        sales.to_csv(Path(folder, "sales.csv"), index=False)
        python = ""
        for language, name, code in BLOCK.findall(page.read_text(encoding="utf-8")):
            if name:
                Path(folder, name).write_text(code, encoding="utf-8")
            elif language == "python":
                python += code  # Later blocks build on earlier ones.
            elif language == "sh":
                subprocess.run(["bash", "-ec", code], cwd=folder, env=environment, check=True)
        subprocess.run([sys.executable, "-c", python], cwd=folder, env=environment, check=True)
    print(f"The snippets of {page.name} ran.")
