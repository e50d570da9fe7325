import pytest


def cases(table):
    """A rule on a line of its own, and under it shell lines that it must catch (+) or not (-)."""
    found, rule = [], None
    for line in filter(str.strip, table.split("\n")):
        if line.startswith(" "):
            mark, _, text = line.strip().partition(" ")
            found.append((rule, text.replace("⏎", "\n"), mark == "+"))
        else:
            rule = line
    return pytest.mark.parametrize(("rule", "line", "caught"), found)
