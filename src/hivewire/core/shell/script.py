"""All that a shell line would run, read, write and fetch."""

from dataclasses import dataclass, field, replace

from hivewire.core.shell import files, inline, launchers
from hivewire.core.shell.arguments import Arguments, split
from hivewire.core.shell.syntax import MAX_DEPTH, Parse, Simple, TooComplex, entered
from hivewire.protocol.effects import FileUse


@dataclass(slots=True)
class Command:
    simple: Simple
    given: Arguments | None  # None if it only assigns or redirects
    written: Simple  # the command of the line that it is, or that launches it
    guessed: bool  # these words follow an unknown program, and may be no command at all


@dataclass(slots=True)
class Script:
    _parse: Parse
    commands: list[Command] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # the line itself, and the scripts inside it
    unclear: list[str] = field(default_factory=list)  # lines that bash would not read whole
    urls: list[str] = field(default_factory=list)
    possible_urls: list[str] = field(default_factory=list)
    opens_shell: bool = False
    _file_users: list[tuple[Simple, Arguments | None, bool]] = field(default_factory=list)
    _files: list[FileUse] | None = None

    @property
    def files(self) -> list[FileUse]:
        """Worked out only when a rule asks, since many hives have rules on commands alone."""
        if self._files is None:
            found: list[FileUse] = []
            for command in self._file_users:
                self._parse.step(0)
                found += files.files_of(*command)
            self._files = found
        return self._files

    def add_line(self, line: str, folder: str, guessed: bool = False, depth: int = 0) -> None:
        """Raises TooComplex past the limits."""
        self._parse.unbalanced = False
        commands = self._parse.commands(line, folder, depth)
        if not guessed:
            self.lines.append(line)
            self.unclear += [line] * self._parse.unbalanced
        for simple in commands:
            self._add(simple, simple, guessed, depth)

    def add_guess(self, text: str, folder: str) -> None:
        """Text that may be a command line, or may be anything else."""
        for simple in self._parse.commands(text, folder) if " " in text.strip() else ():
            self._add(simple, simple, guessed=False, depth=0)

    def _add(self, simple: Simple, written: Simple, guessed: bool, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise TooComplex
        self._parse.step(4 + len(simple.words) * (simple is not written))
        given = split(simple.words) if simple.words else None
        self.commands.append(Command(simple, given, written, guessed))
        launched = list(launchers.launched_by(simple, given, not guessed)) if given else []
        if not (guessed and given and given.program not in files.FILE_PROGRAMS):
            is_launcher = any(not each.guessed for each in launched)
            self._file_users.append((simple, given, is_launcher))
        if given is None:
            return
        sure, possible = files.urls_of(given)
        self.urls += sure + [
            url for code in inline.code_of(simple, given) for url in inline.urls_of(code)
        ]
        self.possible_urls += possible
        self.opens_shell |= not guessed and launchers.is_open_shell(simple, given)
        folder = simple.folder
        for path in given.values("--chdir", "--directory") if launched else ():
            folder = entered(folder, path)
        for what, is_guess in launched:
            if isinstance(what, str):
                self.add_line(what, folder, guessed or is_guess, depth + 3)
            else:
                inner = replace(simple, words=what, folder=folder)
                self._add(inner, written, guessed or is_guess, depth + 1)
