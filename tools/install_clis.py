"""Install the real CLIs that the tests drive into .tools/, at the versions the engines name.

usage: uv run tools/install_clis.py [ENGINE...]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from hivewire import engines

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
NODE_VERSION = 24
NODE_FOLDER = TOOLS / f"node-{NODE_VERSION}"


def folder_of(engine):
    return TOOLS / f"{engine.name}-{engine.release.version}"


def program_of(engine):
    programs = "node_modules/.bin" if engine.release.registry == "npm" else "bin"
    return folder_of(engine) / programs / engine.programs[0]


def install_node():
    """The machine's own if it is new enough, else conda-forge's."""
    node = shutil.which("node")
    version = subprocess.check_output([node, "--version"], text=True) if node else "v0."
    if int(version[1:].partition(".")[0]) >= NODE_VERSION:
        NODE_FOLDER.symlink_to(Path(node).resolve().parent.parent)
    elif shutil.which("micromamba"):
        create = ["micromamba", "create", "-q", "-y", "-p", NODE_FOLDER, "-c", "conda-forge"]
        subprocess.run([*create, f"nodejs={NODE_VERSION}"], check=True)
    else:
        sys.exit(f"Install Node {NODE_VERSION} or micromamba first.")


def install_python_program(folder, requirement, python):
    # Without --no-config, this project's own pins would apply.
    subprocess.run(["uv", "venv", "-q", "--no-config", "--clear", "-p", python, folder], check=True)
    install = ["uv", "pip", "install", "-q", "--no-config", "--compile-bytecode", "-p", folder]
    subprocess.run([*install, requirement], check=True)


def install_node_program(folder, package):
    command = ["npm", "install", "--silent", "--no-package-lock", "--prefix", folder, package]
    env = os.environ | {"PATH": f"{NODE_FOLDER / 'bin'}:{os.environ['PATH']}"}
    subprocess.run(command, env=env, check=True)


def install(engine):
    release, folder = engine.release, folder_of(engine)
    if release.registry == "pypi":
        install_python_program(folder, f"{release.package}=={release.version}", ">=3.10,<3.13")
    else:
        install_node_program(folder, f"{release.package}@{release.version}")


if __name__ == "__main__":
    TOOLS.mkdir(exist_ok=True)
    if not NODE_FOLDER.exists():
        install_node()
    for engine in map(engines.get, sys.argv[1:] or engines.BUILT_IN):
        if engine.release and not program_of(engine).exists():
            print(f"installing {engine.title} {engine.release.version}", flush=True)
            install(engine)
