"""Find the commands that a shell line would run."""

import re
import time
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

PARSE_SECONDS = 0.05  # of CPU; the parser is quadratic on some nonsense
MAX_DEPTH = 8  # of shells inside shells
MAX_WRAPPERS = 16

_BASH = Language(tree_sitter_bash.language())
_PARSER = Parser(_BASH)
_COMMANDS = Query(
    _BASH, "[(command) (declaration_command) (unset_command) (pipeline) (redirected_statement)] @c"
)
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "su"}
_ASSIGNMENT = re.compile(r"\w+=")

# Programs that run the rest of their arguments, with those of their options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "watch": "-n --interval",
    "exec": "-a",
    "command": "",
    "builtin": "",
    "nohup": "",
    "setsid": "",
}
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"


class Unparsable(Exception):
    pass


def commands_in(line: str) -> set[str]:
    """Each command, unquoted and with single spaces, as written and with wrappers peeled off."""
    return {line.strip(), *_script(line, time.thread_time() + PARSE_SECONDS, depth=0)}


def _script(line: str, deadline: float, depth: int) -> Iterator[str]:
    def late(*_progress: object) -> bool:
        return time.thread_time() > deadline

    source = line.encode()
    try:
        tree = _PARSER.parse(lambda at, _: source[at : at + 1024], progress_callback=late)
    except ValueError:
        _PARSER.reset()  # or it would carry on with this line next time
        raise Unparsable from None
    if tree.root_node.has_error or depth > MAX_DEPTH:
        raise Unparsable
    for node in (
        QueryCursor(_COMMANDS).captures(tree.root_node, progress_callback=late).get("c", [])
    ):
        if late():
            break
        if node.type in ("pipeline", "redirected_statement"):
            yield " ".join(source[node.start_byte : node.end_byte].decode().split())
        words, stdin = _words(node, source)
        yield from _command(words, stdin, deadline, depth)
    if late():
        raise Unparsable


def _command(words: list[str], stdin: list[str], deadline: float, depth: int) -> Iterator[str]:
    for _ in range(MAX_WRAPPERS):
        if not words:
            return
        program, arguments = words[0].rpartition("/")[2], words[1:]
        yield " ".join(words)
        yield " ".join([program, *arguments])
        if program == "git":
            yield " ".join([program, *_after_options(arguments, _GIT_OPTIONS)])
        for script in _scripts_run_by(program, arguments, stdin):
            yield from _script(script, deadline, depth + 1)
        words = _wrapped_by(program, arguments)
    raise Unparsable


def _scripts_run_by(program: str, arguments: list[str], stdin: list[str]) -> list[str]:
    if program == "eval":
        return [" ".join(arguments)]
    if program == "env" and "-S" in arguments:
        return [" ".join(arguments[arguments.index("-S") + 1 :])]
    if program not in _SHELLS:
        return []
    for index, argument in enumerate(arguments):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", argument):
            return _after_options(arguments[index + 1 :], "-o")[:1]
    return stdin


def _wrapped_by(program: str, arguments: list[str]) -> list[str]:
    if program == "find":
        starts = [at for at, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
        return arguments[starts[0] + 1 :] if starts else []
    if program not in _WRAPPERS or (program == "command" and arguments[:1] in (["-v"], ["-V"])):
        return []
    rest = _after_options(arguments, _WRAPPERS[program])
    return rest[1:] if program == "timeout" else rest


def _after_options(arguments: list[str], taking_a_value: str) -> list[str]:
    index, valued = 0, taking_a_value.split()
    while index < len(arguments):
        word = arguments[index]
        if not (word.startswith("-") or _ASSIGNMENT.match(word)):
            break
        last_of_cluster = f"-{word[-1]}" if re.fullmatch(r"-[A-Za-z]{2,3}", word) else word
        attached = word[:2] in valued and len(word) > 2
        index += 2 if last_of_cluster in valued and not attached else 1
    return arguments[index:]


def _words(node: Node, source: bytes) -> tuple[list[str], list[str]]:
    """A command's words, and the texts that it is given on standard input."""
    if node.type == "pipeline":
        return [], []
    redirects = node.children_by_field_name("redirect")
    if node.type == "redirected_statement":
        body = node.child_by_field_name("body")
        # The grammar hangs a redirect on the whole of `a && b` or `a | b`; it belongs to b.
        while body is not None and body.type in ("list", "pipeline"):
            body = body.named_children[-1]
        if body is None or body.type != "command":
            return [], []
        node = body
    if node.type == "command":
        parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
    else:
        parts = node.children
    stdin: list[Node] = []
    for redirect in redirects:
        parts += redirect.children_by_field_name("destination")[1:]  # `git >log push`
        if redirect.type == "herestring_redirect":
            stdin += redirect.named_children
        stdin += [child for child in redirect.named_children if child.type == "heredoc_body"]
    return [_unquote(part, source) for part in parts], [_unquote(text, source) for text in stdin]


def _unquote(node: Node, source: bytes) -> str:
    if node.type in ("command_name", "concatenation"):
        return "".join(_unquote(child, source) for child in node.children)
    text = source[node.start_byte : node.end_byte].decode()
    match node.type:
        case "word":
            return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
        case "string":
            return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1]
    return text
