"""How a rule is spelt: `Tool` or `Tool(glob)`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from hivewire.protocol.errors import HiveError

MAX_RULE_LENGTH = 500
MAX_RULES = 5_000  # per agent, and again hive-wide

Action = Literal["deny", "ask"]
ACTIONS: tuple[Action, ...] = ("deny", "ask")

_RULE = re.compile(r"([\w.:*/-]+)\s*(?:\((.+)\))?", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str  # lower case; may hold `*`
    glob: str | None

    @property
    def tool_patterns(self) -> list[str]:
        names_a_server = self.tool.startswith("mcp__") and self.tool.count("__") == 1
        return [self.tool, f"{self.tool}__*"] if names_a_server else [self.tool]

    def same_as(self, other: "Rule") -> bool:
        return (self.tool, self.glob) == (other.tool, other.glob)


@lru_cache(maxsize=2 * MAX_RULES)
def parse_rule(text: str) -> Rule:
    text = text.strip()
    if len(text) > MAX_RULE_LENGTH:
        raise HiveError(f"a rule is at most {MAX_RULE_LENGTH} characters long.")
    found = _RULE.fullmatch(text)
    if not found or (found[2] and not found[2].strip()):
        raise HiveError(f"\"{text}\" is not a rule. Write Tool or Tool(glob): 'Bash(git push*)'")
    glob = found[2].strip().lower() if found[2] else None
    return Rule(text, found[1].lower(), None if glob in ("*", "**", ":*") else glob)
