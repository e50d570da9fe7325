"""Reading a CLI's prompt off its screen, to know when typing is safe."""

import re

CURSOR = "‸"
_ESCAPE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\].*?\x1b\\|[\x0e\x0f]")


def prompt_holds(prompt: str, draft: str, screen: str, column: int, row: int) -> bool:
    """Whether the prompt has just `draft` in it, with the cursor at its end.

    `prompt` is a regular expression in which CURSOR stands for the draft and the cursor. `screen`
    has its colours: dim text after the cursor is a suggestion, and counts as blank.
    """
    lines = _ESCAPE.sub("", screen).replace(CURSOR, "?").split("\n")
    if row >= len(lines):
        return False
    rest = _without_dim(screen).split("\n")[row][column:]
    lines[row] = lines[row][:column].ljust(column) + CURSOR + rest
    pattern = prompt.replace(CURSOR, re.escape(draft) + CURSOR)
    return bool(re.search(pattern, "\n".join(lines).replace("\xa0", " ")))


def _without_dim(screen: str) -> str:
    dim, kept = False, []
    parts = _ESCAPE.split(screen)
    for codes, text in zip([None, *parts[1::2]], parts[::2], strict=True):
        if codes is not None:
            for code in re.findall(r"[345]8;(?:5;\d+|2;\d+;\d+;\d+)|[\d:]+", codes or "0"):
                dim = code == "2" or (dim and code not in ("0", "22"))
        kept.append(re.sub(r".", " ", text) if dim else text)
    return "".join(kept)
