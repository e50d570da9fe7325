"""Pin, in pyproject.toml, the newest versions that fit together. Run the tests afterwards.

usage: uv run tools/pin.py

uv.lock would do this too, but it names the registry that it was made with.
"""

import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADING = "\n[tool.uv]\n"

project = ROOT / "pyproject.toml"
unpinned = project.read_text().partition(HEADING)[0]
project.write_text(unpinned)
subprocess.run(["uv", "lock", "--quiet", "--upgrade"], cwd=ROOT, check=True)
packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
versions = {package["name"]: package.get("version") for package in reversed(packages)}
pins = "".join(f'    "{name}=={pin}",\n' for name, pin in sorted(versions.items()) if pin)
note = "# The tested versions, written by tools/pin.py.\n"
project.write_text(f"{unpinned}{HEADING}{note}constraint-dependencies = [\n{pins}]\n")
