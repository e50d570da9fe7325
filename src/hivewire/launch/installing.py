"""The global hooks of CLIs that have no sound way to take hooks for one launch."""

import os
from functools import partial
from pathlib import Path

from hivewire.engines import global_hooks
from hivewire.engines.descriptor import Engine, GlobalHook
from hivewire.engines.invocation import Invocation
from hivewire.platform.paths import HivePaths
from hivewire.shim.install import hook_command


def _entries(engine: Engine, paths: HivePaths) -> list[GlobalHook]:
    hook = partial(hook_command, paths, engine.name, is_global=True)
    invocation = Invocation([], os.environ, Path(os.getcwd() if os.stat(".").st_nlink else os.sep))
    return engine.global_hooks(invocation, hook) if engine.global_hooks else []


def is_missing(engine: Engine, paths: HivePaths) -> bool:
    return bool(engine.global_hooks) and not global_hooks.is_installed(_entries(engine, paths))


def install(engine: Engine, paths: HivePaths) -> list[Path]:
    """Also brings an entry up to date, after a move of the hive or of Python."""
    global_hooks.install(entries := _entries(engine, paths))
    return [entry.path for entry in entries]


def uninstall(engine: Engine, paths: HivePaths) -> list[Path]:
    return global_hooks.uninstall(_entries(engine, paths))


def where(engine: Engine, paths: HivePaths) -> Path:
    return _entries(engine, paths)[0].path
