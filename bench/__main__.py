"""Measure hivewire beside its peers, and print Markdown tables.

usage: uv run python -m bench [SECTION...]
"""

import compileall
import sys
from importlib import import_module
from pathlib import Path

import hivewire

SECTIONS = [
    "clis",
    "hooks",
    "bridge",
    "gates",
    "dashboard",
    "mail",
    "history",
    "work",
    "tasks",
    "team",
    "scale",
    "commands",
]

compileall.compile_dir(Path(hivewire.__file__).parent, quiet=1)  # as an installer would
for section in sys.argv[1:] or SECTIONS:
    if section not in SECTIONS:
        sys.exit(f"no section {section}; there are: {', '.join(SECTIONS)}")
    print(f"\n## {section}\n", flush=True)
    import_module(f"bench.{section}").main()
