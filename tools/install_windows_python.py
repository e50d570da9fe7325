"""Install Windows' Python and our dependencies into .tools/, for the tests that run under Wine.

usage: uv run tools/install_windows_python.py
"""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".tools/windows-python"
VERSION = "3.11"  # 3.12 crashes Wine 8

if __name__ == "__main__":
    if not (FOLDER / "python.exe").exists():
        create = ["micromamba", "create", "-q", "-y", "-p", FOLDER, "-c", "conda-forge"]
        subprocess.run([*create, "--platform", "win-64", f"python={VERSION}"], check=True)
    install = ["uv", "pip", "install", "-q", "--python-platform", "windows"]
    target = ["--python-version", VERSION, "--target", FOLDER / "Lib/site-packages"]
    subprocess.run([*install, *target, "-r", "pyproject.toml"], cwd=ROOT, check=True)
    (FOLDER / "Lib/site-packages/hivewire.pth").write_text("../../../../src\n")
