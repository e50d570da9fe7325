"""How a rule is spelt: `Tool` or `Tool(pattern)`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal, NoReturn

from hivewire.errors import HiveError
from hivewire.platform.system import WINDOWS
from hivewire.protocol.tools import CLASS_OF, TITLES, WRAPPER, mcp_spelling
from hivewire.text import expand_braces

MAX_RULE_LENGTH = 500
MAX_RULES = 5_000  # per agent, and again hive-wide
MAX_ALTERNATIVES = 64  # from the braces of one path

Action = Literal["deny", "ask"]
ACTIONS: tuple[Action, ...] = ("deny", "ask")
EFFECTS = ("bash", "read", "edit", "write", "webfetch")
SHORT_OPTIONS = re.compile(r"(?<=\s)-[A-Za-z]{1,4}(?![\w-])|(?<=\*)-[A-Za-z](?![\w-])")

_RULE = re.compile(r"([\w.:*/-]+)\s*(?:\((.+)\))?", re.DOTALL)
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_QUOTED = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]")


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str  # lower case; may hold `*`
    glob: str | None  # lower case, but for single-letter options

    @property
    def effect(self) -> str | None:
        """What it is tried on, whichever tool is called. Alone, an engine's own name for a tool
        means just that tool."""
        name = CLASS_OF.get(self.tool) if self.glob else self.tool
        return name if name in EFFECTS else None

    @property
    def names_a_server(self) -> bool:
        return self.tool.startswith("mcp__") and self.tool.removesuffix("__*").count("__") == 1

    @property
    def tool_patterns(self) -> list[str]:
        return [self.tool, f"{self.tool}__*"] if self.names_a_server else [self.tool]

    def same_as(self, other: "Rule") -> bool:
        return (self.tool, self.glob) == (other.tool, other.glob)


@lru_cache(maxsize=4 * MAX_RULES)
def parse_rule(text: str) -> Rule:
    text = text.strip()
    if len(text) > MAX_RULE_LENGTH:
        raise HiveError(f"a rule is at most {MAX_RULE_LENGTH} characters long.")
    found = _RULE.fullmatch(text)
    if not found or (found[2] and not found[2].strip()):
        raise HiveError(f'"{text}" is not a rule. {_nearest_rule(text)}')
    tool, glob = found[1].lower(), (found[2] or "*").strip()
    glob = quoted[1].strip() if (quoted := _QUOTED.fullmatch(glob)) else glob
    kept = {at for option in SHORT_OPTIONS.finditer(glob) for at in range(*option.span())}
    glob = "".join(char if at in kept else char.lower() for at, char in enumerate(glob))
    tool = mcp_spelling(tool) if tool.startswith("mcp__") else tool
    return Rule(text, tool, None if glob in ("*", "**", ":*", "") else glob)


def _nearest_rule(text: str) -> str:
    first, rest = re.split(r"[\s(\[{:=]+|$", text, maxsplit=1)
    if first.lower() in TITLES and (pattern := rest.strip(f")]}} {_QUOTES}")):
        return f"Write: '{TITLES[first.lower()]}({pattern})'"
    if re.fullmatch(r"[a-z][^()]*", text):
        return f"For a command, write: 'Bash({text.rstrip('*')}*)'"
    return "Write Tool or Tool(pattern): 'Bash(git push*)'"


def check_rule(text: str) -> list[str]:
    """Refuse a rule that could never match. Returns remarks on one that may match less than
    its writer expects."""
    rule = parse_rule(text)
    found = _RULE.fullmatch(rule.text)
    assert found
    tool, pattern = found[1], (found[2] or "").strip()

    def refuse(why: str, *spellings: str) -> NoReturn:
        better = " and ".join(f"'{each}'" for each in spellings)
        raise HiveError(f'"{rule.text}" would match nothing: {why}. Write: {better}')

    if len(several := re.split(r"(?<=\))[\s,;|]*(?=[\w*]+\()", rule.text)) > 1:
        refuse("give one rule at a time", *several)
    if pattern.endswith(")") and pattern.count(")") > pattern.count("("):
        refuse("it has a bracket too many", f"{tool}({pattern.rstrip(')')})")
    if pattern.startswith("(") and pattern.count("(") > pattern.count(")"):
        refuse("it has a bracket too many", f"{tool}({pattern.lstrip('(')})")
    if better := _tool_meant(rule, tool, pattern):
        refuse(f"no tool is called {tool}", better)
    if rule.effect and rule.effect != "bash" and pattern.startswith("!"):
        raise HiveError(
            f'"{rule.text}" would match nothing: a rule cannot make an exception. '
            "Narrow the other rule instead."
        )
    if re.fullmatch(r"\*?\.[\w.*/-]+|~?/.+", tool) and not pattern:
        refuse("a file needs a tool", f"Read({tool})", f"Edit({tool})")
    if mistake := _mistake_in(rule, pattern):
        refuse(mistake[0], *(f"{tool}({each})" for each in mistake[1:]))
    return _remarks(rule, tool, pattern)


def _tool_meant(rule: Rule, tool: str, pattern: str) -> str | None:
    from difflib import get_close_matches

    name, *rest = re.split("[:./]", tool, maxsplit=1)
    if name.lower() == "mcp" or re.fullmatch(r"mcp__|mcp[_-][^_*-]*", rule.tool):
        server = re.sub("[:./]", "__", tool[3:].strip(":./_-") or pattern.strip("*"))
        return f"mcp__{server or '*'}"
    if rule.tool in CLASS_OF or rule.tool.startswith("mcp_"):
        return None
    if rest and name.lower() in TITLES:
        open_end = "*" * (name.lower() == "bash" and not rest[0].endswith("*"))
        return f"{TITLES[name.lower()]}({rest[0]}{open_end})"
    if pattern.lower().startswith("domain:") and "*" not in tool:
        return f"WebFetch({pattern})"
    near = [known for known in TITLES if abs(len(known) - len(tool)) <= 1 and "*" not in tool]
    typo_of = get_close_matches(rule.tool, near, n=1, cutoff=0.75)
    return TITLES[typo_of[0]] + (f"({pattern})" if pattern else "") if typo_of else None


def _mistake_in(rule: Rule, pattern: str) -> tuple[str, ...]:
    """Why the pattern cannot match, and then the patterns that would."""
    effect = rule.effect if rule.glob else None
    is_path = effect in ("read", "edit", "write")
    if effect and (
        field := re.match(r"(command|cmd|file_?path|path|url)\s*[:=]\s*(?=\S)", pattern)
    ):
        return "a pattern names no field", pattern[field.end() :]
    if effect and pattern.startswith("^"):
        plain = re.sub(r"\\(.)", r"\1", pattern[1:].replace(".*", "*")).removesuffix("$")
        return "a pattern is no regular expression", plain + "*" * (
            effect == "bash" and "*" not in plain
        )
    separator = r",\s+(?![^{]*\})|\s*\|\s*" if effect != "bash" else r"(?<=\*),\s+(?=\w)"
    if effect and len(listed := re.split(separator, pattern)) > 1:
        return "a rule has one pattern", *listed
    if is_path and pattern.endswith(":*"):
        return "`:*` is only for commands", pattern[:-2] + "*"
    if effect == "bash" and (
        choice := re.search(r"(?<= )[{(](\w[\w-]*(?:[,|]\w[\w-]*)+)[})]", pattern)
    ):
        start, end = pattern[: choice.start()], pattern[choice.end() :]
        return "a rule has one command", *(
            start + each + end for each in re.split("[,|]", choice[1])
        )
    if (
        effect == "bash"
        and (dashed := re.sub("(?<= )[\u2013\u2014](?=[a-z])", "--", pattern)) != pattern
    ):
        return "it has a long dash in the place of two hyphens", dashed
    if effect == "bash" and re.match(r"[a-z]+:[a-z]", pattern):
        return "a command's words are parted by spaces", pattern.replace(":", " ", 1)
    if is_path and "\\" in pattern and not WINDOWS:
        return "a backslash is a plain character", re.sub(r"\\(?=\w)", "/", pattern).replace(
            "\\.", "."
        ).replace("\\", "/")
    if is_path and next(islice(expand_braces(pattern), MAX_ALTERNATIVES, None), None):
        return f"its braces give more than {MAX_ALTERNATIVES} paths", re.sub(
            r"\{.*\}", "*", pattern
        )
    if effect == "webfetch" and (domain := re.match(r"(?i)domain:(.*)", pattern)):
        host = re.sub(r"^\w+://|[/:].*", "", domain[1].strip()).lstrip(".")
        if host != domain[1] or not host:
            return "a domain is only a host's name", f"domain:{host or '*'}"
    return ()


def _remarks(rule: Rule, tool: str, pattern: str) -> list[str]:
    if rule.effect == "bash" and re.match(r"[A-Z]{3,} ", pattern):
        return [
            f"it must begin with a program. For any such text: '{tool}(*{pattern.rstrip('*')}*)'"
        ]
    if rule.effect == "bash" and re.fullmatch(r"[^|]+ [^|]+\w\|\w[^|]* [^|]+", pattern):
        return ["`|` means a pipeline here, and not a choice. Give each command a rule of its own"]
    if rule.effect == "bash" and rule.glob and "*" not in pattern and "|" not in pattern:
        return [f"it catches no further arguments. For those too: '{tool}({pattern} *)'"]
    if rule.effect == "bash" and re.search(r"\w\.\*", pattern):
        return ["a pattern is no regular expression: its dot stands for a dot"]
    if rule.tool.startswith("mcp__"):
        one_tool = rule.glob and rule.names_a_server and re.fullmatch(r"[\w-]+", pattern)
        return [f"it looks at a call's input. For one tool: {tool}__{pattern}"] if one_tool else []
    if "*" in tool or rule.tool in (*TITLES, "task", WRAPPER) or rule.effect:
        return []
    if rule.tool.startswith("mcp_"):
        return [f"it is one engine's spelling. On all: mcp__{tool[4:].replace('_', '__', 1)}"]
    if rule.tool in ("delete", "remove", "update", "modify") and pattern:
        return [f"no engine that hivewire knows has a tool {tool}. For files: 'Edit({pattern})'"]
    if rule.tool not in CLASS_OF:
        command = " ".join(filter(None, [tool, pattern.rstrip("*")]))
        return [
            f"no engine that hivewire knows has a tool {tool}, so it may match nothing. "
            f"For a command: 'Bash({command} *)'. For an MCP server: mcp__{tool}"
        ]
    everywhere = TITLES.get(CLASS_OF[rule.tool])
    return (
        [f"it catches only tools of that name. On every engine: {everywhere}"] if everywhere else []
    )
