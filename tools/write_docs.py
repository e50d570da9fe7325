"""Write the docs that are made from the code. A test checks that they are current.

usage: uv run tools/write_docs.py
"""

from pathlib import Path

import click

from hivewire.cli.main import SECTIONS, hivewire

DOCS = Path(__file__).resolve().parent.parent / "docs"


def commands():
    root = click.Context(hivewire, info_name="hivewire", terminal_width=96)
    page = "# Commands\n\nMade from `--help` by `tools/write_docs.py`.\n"
    for title, modules in SECTIONS.items():
        page += f"\n## {title}\n"
        for name in " ".join(modules.values()).split():
            command = hivewire.get_command(root, name)
            context = click.Context(command, info_name=name, parent=root, help_option_names=[])
            page += f"\n### {name}\n\n```text\n{command.get_help(context)}\n```\n"
    return page


def pages():
    return {DOCS / "commands.md": commands()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
