"""Install the real CLIs that the tests drive into .tools/, at the versions the engines name.

usage: uv run tools/install_clis.py [ENGINE...]
"""

import subprocess
import sys
from pathlib import Path

from hivewire import engines

TOOLS = Path(__file__).resolve().parent.parent / ".tools"


def folder_of(engine):
    return TOOLS / f"{engine.name}-{engine.release.version}"


def program_of(engine):
    return folder_of(engine) / "node_modules/.bin" / engine.programs[0]


def install(engine):
    release = engine.release
    command = ["npm", "install", "--silent", "--no-package-lock", "--prefix", folder_of(engine)]
    subprocess.run([*command, f"{release.package}@{release.version}"], check=True)


if __name__ == "__main__":
    for engine in map(engines.get, sys.argv[1:] or engines.BUILT_IN):
        if engine.release and not program_of(engine).exists():
            print(f"installing {engine.title} {engine.release.version}", flush=True)
            install(engine)
