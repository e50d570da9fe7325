"""The files that a command reads or changes, and the URLs that it fetches."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, takewhile

from hivewire.core.shell import inline
from hivewire.core.shell.arguments import Arguments, split
from hivewire.core.shell.options import OPTIONS
from hivewire.core.shell.syntax import Glob, Output, Simple, entered
from hivewire.protocol.effects import Access, FileUse, Sweep, globs_of_types, patched_files

Uses = Iterator[FileUse]
EVERYTHING = Sweep()

_SILENT = (
    "echo printf ls ll tree stat test [ [[ file du df which type man cd pushd popd pwd export unset"
    " realpath readlink basename dirname true false : sleep kill pkill pgrep fd eval xargs tr"
)
_READERS = (
    "cat tac nl head tail less more bat od xxd hexdump strings base64 cut uniq paste column fold"
    " rev wc cmp comm source . md5sum sha1sum sha256sum"
)
_EDITORS = "vi vim nvim nano ed ex emacs"
_WITH_SUBCOMMANDS = (
    "go",
    "gcloud",
    "az",
    "terraform",
    "just",
    "fly",
    "heroku",
    "vercel",
    "wrangler",
)
_FORMATTERS = ("black", "isort", "rustfmt", "dos2unix", "unix2dos")
_FETCHERS = ("curl", "wget", "http", "https", "xh", "aria2c", "lynx", "w3m")
_OUTPUTS = ("-o", "--output", "--out", "--outfile")
_REWRITES = ("--in-place", "--write", "--fix")
_NOT_A_FILE_TO_READ = re.compile(r"exclude|ignore|skip|^--(message|title|body|description)$")
_URL = re.compile(r"(?i)(?:git\+)?((?:https?|ftps?|wss?)://\S+)")
_NO_FILE = re.compile(r"/dev/(null|std\w+|tty|fd/\d+)|-?")


class Found(Output):
    """Stands for the names that `find`, or a command before `xargs`, passes on."""

    @classmethod
    def by(cls, source: Simple) -> "Found":
        found = cls("{}")
        found.source = source
        return found


def files_of(command: Simple, given: Arguments | None, is_launcher: bool) -> Uses:
    for operator, target in command.redirects:
        if not (operator.endswith("&") and (target.isdigit() or target == "-")):
            access: Access = "read" if operator == "<" else "write"
            yield from _placed(_use(access, [target]), command.folder)
    if given:
        handler = FILE_PROGRAMS.get(given.program, _nothing if is_launcher else _unknown)
        folder = command.folder
        for path in given.values("-C") if given.program == "git" else ():
            folder = entered(folder, path)
        yield from _placed(handler(command, given), folder)


def urls_of(given: Arguments) -> tuple[list[str], list[str]]:
    """Those that it surely fetches, and those that it may."""
    if given.program in _FETCHERS:
        named = given.operands + given.values("--url")
        return [word for word in named if re.match(r"[\w\[][^\s/]*[.:]|localhost", word)], []
    only_names_it = given.program == "git" and given.operands[:1] in (["remote"], ["config"])
    if only_names_it or (given.program in FILE_PROGRAMS and given.program not in _MAY_FETCH):
        return [], []
    return [], [found[1] for word in _possible_inputs(given) if (found := _URL.match(word))]


def _placed(uses: Uses, folder: str) -> Uses:
    return (use._replace(folder=folder) if folder else use for use in uses)


def _use(
    access: Access, words: Iterable[str], sweep: Sweep | None = None, guessed: bool = False
) -> Uses:
    for word in words:
        if isinstance(word, Output):
            yield from _printed_by(word.source, access, sweep)
        elif not _NO_FILE.fullmatch(word):
            yield FileUse(access, str(word), "", sweep, isinstance(word, Glob), guessed)


def _printed_by(source: Simple, access: Access, sweep: Sweep | None) -> Uses:
    match source.words:
        case ["find", *words]:
            tops = list(takewhile(lambda word: word[:1] not in "-(!", words)) or ["."]
            include, exclude = _find_filters(words)
            names = (sweep or EVERYTHING)._replace(
                include=include, exclude=exclude, follows_links="-type" not in words
            )
            only_folders = ("-type", "d") in pairwise(words)
            yield from _use(access, tops, None if only_folders and not sweep else names)
        case ["ls" | "echo" | "printf" | "realpath" | "readlink", *_]:
            yield from _use(access, split(source.words).operands, sweep)
        case ["git", "ls-files", *_]:
            include = tuple(split(source.words).operands[1:])
            tracked = (sweep or EVERYTHING)._replace(include=include, skips_ignored=True)
            yield FileUse(access, ".", sweep=tracked)
        case ["grep" | "rg", *_]:  # with -l, as in: grep -rl old . | xargs sed -i …
            for use in _search(source, split(source.words), even_for_names=True):
                yield use._replace(access=access)


def _find_filters(words: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    include, exclude = list[str](), list[str]()
    for at, (test, value) in enumerate(pairwise(words)):
        if test in ("-name", "-iname", "-path", "-ipath"):
            negated = words[at - 1] in ("!", "-not") or words[at + 2 : at + 3] == ["-prune"]
            (exclude if negated else include).append(value)
    return tuple(include), tuple(exclude)


def _nothing(command: Simple, given: Arguments) -> Uses:
    return iter(())


def _possible_inputs(given: Arguments) -> list[str]:
    skipped = {at for at, name in given.doubtful.items() if _NOT_A_FILE_TO_READ.search(name)}
    words = [word for at, word in enumerate(given.operands) if at not in skipped]
    return words + [
        value for name, value in given.options if value and not _NOT_A_FILE_TO_READ.search(name)
    ]


def _unknown(command: Simple, given: Arguments) -> Uses:
    """It may read any file that it is given. It changes one only if its options say so."""
    outputs = given.values(*_OUTPUTS)
    outputs += [given.operands[at] for at, name in given.doubtful.items() if name in _OUTPUTS]
    inputs = [word for word in _possible_inputs(given) if word not in outputs]
    # A bare word is more likely a name, after an option or for a program that has subcommands.
    has_subcommands = given.program in OPTIONS or given.program in _WITH_SUBCOMMANDS
    plain = (
        []
        if has_subcommands
        else [w for at, w in enumerate(given.operands) if at not in given.doubtful]
    )
    inputs = [word for word in inputs if word in plain or re.search(r"[./~=@*]", word)]
    named = [re.split("[=@]", word)[-1] for word in inputs if "=" in word or word[:1] == "@"]
    yield from _use("read", inputs + named, guessed=True)
    yield from _use("write", outputs, guessed=True)
    formats = given.operands[:1] in (["format"], ["fmt"], ["fix"]) or given.program in _FORMATTERS
    short = given.has("-w", "-i") and re.search("fmt|format|prettier", given.program)
    if (formats or short or given.has(*_REWRITES)) and not given.has("--check", "--diff"):
        here = ["."] * (given.operands in (["format"], ["fmt"]))
        yield from _use("edit", here or given.operands, guessed=True)


def _each(*accesses: Access, skip: int = 0) -> Callable[[Simple, Arguments], Uses]:
    def handler(command: Simple, given: Arguments) -> Uses:
        for access in accesses:
            sweeps = access != "read" and given.has("--recursive")
            yield from _use(access, given.operands[skip:], EVERYTHING if sweeps else None)
        yield from _use("write", given.values("--output"))

    return handler


def _copy(command: Simple, given: Arguments) -> Uses:
    operands = given.operands[given.program == "git" :]
    *sources, target = operands + given.values("--target-directory") or [""]
    if given.program in ("mv", "git"):
        yield from _use("edit", sources, EVERYTHING)
    elif given.program != "ln":
        whole = Sweep(exclude=tuple(given.values("--exclude")))
        yield from _use("read", sources, whole if given.has("--recursive") else None)
    for source in sources:
        for use in _use("write", [target]):
            yield use._replace(copy_of=posixpath.basename(source))


def _archive(command: Simple, given: Arguments) -> Uses:
    words, archives = given.operands, given.values("--file")
    modes = words[0] if given.program == "tar" and given.places[:1] == [1] else ""
    words = words[bool(modes) :]
    if given.program == "zip" or "f" in modes:
        archives, words = words[:1], words[1:]
    if given.program == "zip" or given.has("--create") or "c" in modes:
        left_out = (given.operands[at] for at, name in given.doubtful.items() if name == "-x")
        exclude = (*given.values("--exclude"), *left_out)
        yield from _use("read", [w for w in words if w not in exclude], Sweep(exclude=exclude))
        yield from _use("write", archives)
    else:
        yield from _use("read", archives)
        yield from _use("write", given.values("--directory"))


def _filter(command: Simple, given: Arguments) -> Uses:
    """sed, awk, jq and the like: a script comes before the files, unless an option gives it."""
    operands = given.operands[given.operands[:1] == [""] :]  # as in macOS's: sed -i '' …
    operands = operands[operands[:1] in (["e"], ["eval"]) :]
    files = operands[not given.has("--expression", "--file", "-E") :]
    if given.has("--in-place") or "inplace" in given.values("--include"):
        yield from _use("edit", files)
    else:
        yield from _use("read", files + given.values("--file"))


def _interpreter(command: Simple, given: Arguments) -> Uses:
    if given.has("--in-place"):
        yield from _filter(command, given)
    elif not given.has("-m"):
        yield from _unknown(command, given)
    for code in inline.code_of(command, given):
        yield from inline.files_of(code)


def _search(command: Simple, given: Arguments, even_for_names: bool = False) -> Uses:
    operands, is_grep = given.operands[given.program == "git" :], "grep" in given.command
    patterns = given.values("--regexp") or operands[:1]
    paths = operands[not given.has("--regexp", "--file") :]
    yield from _use("read", given.values("--file"))
    if given.has("--files"):
        return
    in_git, reads_a_pipe = given.program == "git", command.piped_from or command.stdin
    recursive = given.has("--recursive") or in_git or not (is_grep or (reads_a_pipe and not paths))
    shows_lines = not given.has(
        "--files-with-matches", "--files-without-match", "--count", "--quiet"
    )
    if given.has("--fixed-strings") or given.program == "fgrep":
        patterns = list(map(re.escape, patterns))
    elif (
        is_grep and given.program != "egrep" and not given.has("--extended-regexp", "--perl-regexp")
    ):
        patterns = [re.sub(r"\\?[|(){}+?]|\\.", _swap_escape, pattern) for pattern in patterns]
    globs = given.values("--glob", "--include") + globs_of_types(given.values("--type"))
    unrestricted = sum(name == "-u" for name, _ in given.options)
    sweep = Sweep(
        include=tuple(glob for glob in globs if glob[:1] != "!"),
        exclude=(
            *given.values("--exclude", "--exclude-dir", "--ignore"),
            *(g[1:] for g in globs if g[:1] == "!"),
        ),
        patterns=() if given.has("--invert-match", "--file") else tuple(patterns),
        ignore_case=given.has("--ignore-case", "--smart-case") or given.program == "ag",
        follows_links=any(re.fullmatch(r"-\w*[RL]\w*|--follow", word) for word in command.words),
        skips_hidden=given.program in ("rg", "ag")
        and not (given.has("--hidden") or unrestricted > 1),
        skips_ignored=(in_git or given.program in ("rg", "ag"))
        and not (unrestricted or given.has("--no-ignore", "--no-ignore-vcs", "--no-index")),
    )
    left_out = [
        found[1] for path in paths if (found := re.match(r":(?:[!^]|\(exclude\))(.+)", path))
    ]
    sweep = sweep._replace(exclude=(*sweep.exclude, *left_out))
    if shows_lines or even_for_names:
        paths = [path for path in paths if path[:1] != ":"] or ["."] * recursive
        for use in _use("read", paths, sweep):
            yield (
                use
                if recursive or use.sweep is not sweep or use.is_glob
                else use._replace(sweep=None)
            )
    else:
        yield from _use("read", [path for path in paths if not isinstance(path, Glob | Output)])


def _swap_escape(found: re.Match[str]) -> str:
    """In grep's basic expressions, `|` is a plain character and `\\|` means "or"."""
    if found[0][-1] not in "|(){}+?":
        return found[0]
    return found[0][1:] or f"\\{found[0]}"


def _git(command: Simple, given: Arguments) -> Uses:
    subcommand, *paths = given.operands or [""]
    only_names = given.has("--stat", "--name-only", "--name-status", "--quiet")
    match subcommand:
        case "mv":
            yield from _copy(command, given)
        case "grep":
            yield from _search(command, given)
        case "apply" | "am":
            yield from _patch(command, given)
        case "rm" | "clean" if not given.has("--cached", "--dry-run"):
            yield from _use("edit", paths, EVERYTHING if subcommand == "rm" else None)
        case "restore" | "checkout" if given.has("--worktree") or not given.has("--staged"):
            yield from _use(
                "edit", paths, guessed=subcommand == "checkout" and "--" not in command.words
            )
        case "show" | "diff" | "blame" | "cat-file" | "log" if not only_names:
            if subcommand != "log" or given.has("--patch"):
                named = (re.sub(r"^[^:]*:(?![!^(])", "", path) for path in paths)
                yield from _use("read", (p for p in named if p[:1] != ":"), guessed=True)
    yield from _use("read", given.values("--file") if subcommand != "grep" else ())


def _patch(command: Simple, given: Arguments) -> Uses:
    source = command.piped_from
    for text in command.stdin + given.operands + (source.stdin if source else []):
        yield from patched_files(text)
    yield from _use("edit", given.operands[:1] if given.program == "patch" else ())


def _find(command: Simple, given: Arguments) -> Uses:
    if "-delete" in command.words:
        yield from _printed_by(command, "edit", None)


def _fetcher(command: Simple, given: Arguments) -> Uses:
    texts = given.operands + [value for _, value in given.options if value]
    sent = [
        found[1] for text in texts if (found := re.match(r"(?:[\w-]*=?@|file://)([^;]+)", text))
    ]
    yield from _use("read", sent + given.values("--upload-file", "--post-file", "--config"))
    yield from _use("write", given.values("--output", "--directory-prefix"))


def _dd(command: Simple, given: Arguments) -> Uses:
    for word in given.operands:
        if word.startswith(("if=", "of=")):
            yield from _use("read" if word[0] == "i" else "write", [word[3:]])


def _diff(command: Simple, given: Arguments) -> Uses:
    whole = Sweep(exclude=tuple(given.values("--exclude")))
    if not given.has("--brief"):
        yield from _use("read", given.operands, whole if given.has("--recursive") else None)


_MAY_FETCH = ("git", "python", "node")
_HANDLERS: dict[str, Callable[[Simple, Arguments], Uses]] = {
    _SILENT: _nothing,
    f"{_READERS} sort": _each("read"),
    _EDITORS: _each("read", "edit"),
    "rm rmdir unlink shred trash truncate": _each("edit"),
    "chmod chown chgrp": _each("edit", skip=1),
    "tee sponge touch mkdir venv virtualenv": _each("write"),
    "cp mv ln install rsync scp": _copy,
    "tar zip": _archive,
    "sed awk jq yq": _filter,
    " ".join(inline.INTERPRETERS): _interpreter,
    "grep egrep fgrep rg ag ack": _search,
    "patch apply_patch applypatch": _patch,
    " ".join(_FETCHERS): _fetcher,
    "git": _git,
    "find": _find,
    "dd": _dd,
    "diff": _diff,
}
FILE_PROGRAMS = {name: handler for names, handler in _HANDLERS.items() for name in names.split()}
