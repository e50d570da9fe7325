"""Write the docs that are made from the code. A test checks that they are current.

usage: uv run tools/write_docs.py
"""

import re
from pathlib import Path

import click

from hivewire import engines
from hivewire.cli.main import SECTIONS, hivewire
from hivewire.engines import table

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
            for word, inner in command.commands.items() if name in ("mail", "task", "team") else ():
                below = click.Context(inner, info_name=word, parent=context, help_option_names=[])
                page += f"\n```text\n{inner.get_help(below)}\n```\n"
    return page


def with_engine_table(page):
    """The page's first table is made from the descriptors."""
    rows = [
        table.describe(engines.get(name)) for name in engines.BUILT_IN if name != engines.GENERIC
    ]
    lines = [map(str.capitalize, table.COLUMNS), ["---"] * len(table.COLUMNS)]
    lines += [[row[field] for field in table.COLUMNS.values()] for row in rows]
    made = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return re.sub(r"(?m)(^\|.*\n)+", lambda _: made, page.read_text(), count=1)


def pages():
    return {
        DOCS / "commands.md": commands(),
        DOCS / "engines.md": with_engine_table(DOCS / "engines.md"),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
