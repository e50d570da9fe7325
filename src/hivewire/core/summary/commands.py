"""What is kept of a shell line: its programs, options and operators, and the arguments that a
known program takes for files, branches, targets or packages."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from hivewire.core.summary import words
from hivewire.core.summary.words import CUE, GAP

Keep = Callable[[str], str]

_TOKEN = re.compile(
    r"""(?P<operator>\d?[<>][<>&|]*-?|&>>?|[;&|()]+)|(?P<space>\s+)
    |(?:[^\s'"\\;&|()<>]|\\.?|'[^']*'?|"(?:[^"\\]|\\.?)*+"?)+""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""(['"])([^'"\\]*)\1""")
_GIT = (
    "add bisect blame branch checkout cherry-pick clean clone commit diff fetch log ls-files merge"
    " mv pull push rebase reset restore rev-parse revert rm show stash status switch tag worktree"
)
_INSTALLERS = "npm pnpm yarn bun pip pip3 uv poetry cargo go apt apt-get brew gem"


def _file_for_sed(word: str) -> str:
    return GAP if re.match(r"[\d,$]*[sy/]\W", word) else words.file_or_usual(word)


# What each program's operands are. For those of any other, see `words.file_or_usual`.
_OPERANDS: dict[str, Keep] = {
    **dict.fromkeys(
        (
            "ls cat head tail wc nl less cd pushd rm rmdir mkdir touch cp mv ln chmod stat file du"
            " df tree find diff sort uniq tee source . which sleep kill test [ [[ pytest mypy tsc"
            " eslint prettier black jest vitest"
        ).split(),
        words.path,
    ),
    **{f"git {command}": words.revision for command in _GIT.split()},
    **{f"{tool} {verb}": words.path for tool in _INSTALLERS.split() for verb in ("install", "add")},
    **dict.fromkeys(("ruff check", "ruff format", "go test", "go build", "go vet"), words.path),
    **dict.fromkeys(("cargo test", "for", "kubectl get", "kubectl delete"), words.name),
    **dict.fromkeys(("grep", "rg", "git grep", "echo"), words.prose),
    **dict.fromkeys(("docker logs", "docker stop", "docker rm", "systemctl"), words.name),
    **dict.fromkeys(("curl", "wget"), words.url),
    "sed": lambda word: word if re.fullmatch(r"[\d,$;p]+", word) else _file_for_sed(word),
}
# Their first operand is a subcommand, a target or a script. Those after it may be anything.
_NAMED_FIRST = {
    *_INSTALLERS.split(),
    *("git gh docker kubectl helm terraform make just tox mvn gradle dotnet hivewire").split(),
    *("npm run", "pnpm run", "yarn run", "bun run", "docker compose"),
}
_VALUES: dict[str, Keep] = {
    **{f"git {command} -m": words.prose for command in ("commit", "stash", "tag", "merge")},
    **dict.fromkeys(("git commit -am", "git commit --message", "gh --title"), words.prose),
    **dict.fromkeys(("git -C", "pytest -k", "pytest -m", "kubectl -n", "docker -t"), words.path),
    **dict.fromkeys(("curl -X", "curl -o", "docker compose -f"), words.file_or_usual),
    **{f"curl {option}": lambda word: GAP for option in ("-u", "-su", "-H", "-d", "-b")},
}
_LAUNCHERS = {
    *("sudo env time timeout nohup nice xargs exec npx uvx bunx").split(),
    "uv run",
    "poetry run",
}
_WEAK_PASSWORDS = {"test", "secret", "dev", "root", "app", "debug"}
_SUBCOMMANDS = {*_OPERANDS, *_NAMED_FIRST, *_LAUNCHERS}
_SHELLS = ("sh", "bash", "zsh")
_KEYWORDS = ("if", "then", "else", "elif", "do", "while", "until", "!", "{")


@dataclass
class _Command:
    name: str = ""  # the program, and then with its subcommand
    option: str = ""  # the word before, if that was an option with no value attached
    cued: bool = False  # a word has hinted that a secret follows
    operands: int = 0
    only_prints: bool = True  # the line has no pipe or redirection

    def keep(self, word: str) -> str:
        variable, equals, value = word.partition("=")
        if equals and re.fullmatch(r"[A-Za-z_]\w*", variable) and value[:1] != "=":
            self.option = ""
            return f"{words.name(variable)}={GAP}"
        if not self.name:
            self.name = "" if word in _KEYWORDS else word.rpartition("/")[2] or word
            return word if word in _OPERANDS else words.program(word)
        option, self.option = self.option, ""
        if word == "--":
            self.name = self.name if self.name.startswith("git ") else "?"
        elif word[:1] == "-" and len(word) > 1:
            return self._option(word)
        quoted = _QUOTED.fullmatch(word)
        quote, text = (quoted[1], quoted[2]) if quoted else ("", word)
        kept = self._argument(text, option)
        return GAP if kept == GAP else quote + kept + quote

    def _option(self, word: str) -> str:
        option, equals, value = word.partition("=")
        self.cued |= bool(CUE.search(option))
        if not (option[1] == "-" or self.name in ("find", "terraform")):
            short = r"-([A-Za-z]{1,5}|\d{1,4})" if self.name in _OPERANDS else r"-[A-Za-z]{1,3}"
            if not re.fullmatch(rf"{short}|-[njABCL]\d{{1,3}}", option) or (
                option[1] == "p" and self.name not in _OPERANDS and option[2:]
            ):
                return option[:2] + GAP
        if equals:
            return f"{words.name(option)}={GAP if self.cued else words.file_or_usual(value)}"
        self.option = option
        return words.name(option)

    def _argument(self, word: str, option: str) -> str:
        program = self.name.partition(" ")[0]
        if self.cued:
            return word if word in words.USUAL - _WEAK_PASSWORDS and not option else GAP
        if keep := _VALUES.get(f"{self.name} {option}") or _VALUES.get(f"{program} {option}"):
            return keep(word)
        if program in _SHELLS and option.endswith("c"):
            return shell_line(word)
        if (command := f"{self.name} {word}") in _SUBCOMMANDS:
            self.name, self.operands = command, 0
            return word
        if self._is_launched(word, option):
            self.name, self.operands = word, 0
            return words.program(word)
        keep = _OPERANDS.get(self.name)
        if self.name == "echo":
            self.cued = bool(CUE.search(word))
            return words.prose(word) if self.only_prints else GAP
        if keep and (not option.startswith("--") or self.name.startswith("git ")):
            return keep(word)
        is_first, self.operands = not (self.operands or option), self.operands + (not option)
        self.cued = bool(CUE.search(word)) and "." not in word
        if is_first and self.name in _NAMED_FIRST:
            return word if words.name(word.replace(":", "-")) != GAP else GAP
        if not option and re.fullmatch(r"\d{1,4}", word):
            return word
        return GAP if len(option) == 2 and word in _WEAK_PASSWORDS else words.file_or_usual(word)

    def _is_launched(self, word: str, option: str) -> bool:
        if self.name.startswith("python"):
            return option == "-m"
        if self.name == "uv":
            return word == "pip"
        return self.name in _LAUNCHERS and (word in _OPERANDS or not (option or word.isdigit()))


@lru_cache(maxsize=512)  # a call comes again with its result
def shell_line(line: str) -> str:
    tokens = list(_TOKEN.finditer(line))
    operators = [token["operator"] for token in tokens if token["operator"]]
    # What `echo` prints into a pipe or a file is how secrets are handed to programs.
    stays = not any(each not in ("&&", "||", ";") for each in operators)
    kept, command, redirect = [], _Command(only_prints=stays), ""
    for token in tokens:
        word = token[0]
        if token["space"]:
            kept.append(" ")
        elif token["operator"]:
            kept.append(word)
            if not (redirect := word if re.search("[<>]", word) else ""):
                # After a bracket, the words may go on with the command before it.
                command = _Command("?" if word.endswith(")") else "", only_prints=stays)
        elif word.startswith("#"):
            return "".join(kept) + f"# {GAP}"
        elif redirect:
            kept.append(GAP if redirect == "<<<" else words.path(word))
            redirect = ""
        else:
            kept.append(word if word == "$" else command.keep(word))
    return "".join(kept)
