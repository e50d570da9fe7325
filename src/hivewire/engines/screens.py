"""Reading a CLI's prompt off its screen, to know when typing is safe."""

import re
from dataclasses import dataclass

DRAFT = "‸"
_ESCAPE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\].*?\x1b\\|[\x0e\x0f]")


@dataclass(frozen=True)
class Prompt:
    pattern: str  # a regular expression for the screen, in which DRAFT stands for what was typed
    # For a CLI that parks the real cursor elsewhere: what it shows only when nothing is typed.
    placeholder: str | None = None

    def holds(self, draft: str, screen: str, column: int, row: int) -> bool:
        """Whether it has just `draft` in it, with the cursor at the end. `screen` has its colours:
        dim text after the cursor is a suggestion, and counts as blank."""
        lines = plain_text(screen).replace(DRAFT, "?").split("\n")
        if self.placeholder:
            typed = re.escape(draft or self.placeholder)
        else:
            rest = _without_dim(screen).split("\n")[row][column:]
            if rest.startswith(draft):  # a busy Copilot draws a paste, and leaves the cursor behind
                column, rest = column + len(draft), rest[len(draft) :]
            lines[row] = lines[row][:column].ljust(column) + DRAFT + rest
            typed = re.escape(draft) + DRAFT
        text = "\n".join(map(str.rstrip, lines)).replace("\xa0", " ")
        return bool(re.search(self.pattern.replace(DRAFT, typed), text))


PLAIN_PROMPT = Prompt(r"(?m)^\w*[>\u276f\u203a] ‸\s*\Z")


def plain_text(screen: str) -> str:
    return _ESCAPE.sub("", screen)


def _without_dim(screen: str) -> str:
    dim, kept = False, []
    parts = _ESCAPE.split(screen)
    for codes, text in zip([None, *parts[1::2]], parts[::2], strict=True):
        if codes is not None:
            for code in re.findall(r"[345]8;(?:5;\d+|2;\d+;\d+;\d+)|[\d:]+", codes or "0"):
                dim = code == "2" or (dim and code not in ("0", "22"))
        kept.append(re.sub(r".", " ", text) if dim else text)
    return "".join(kept)
