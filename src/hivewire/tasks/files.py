"""Find the tasks in a Markdown file, as people write one: a list, or headed sections."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hivewire.errors import HiveError

_FRONT_MATTER = re.compile(r"\A\s*---\n(?:[\w-]+:.*\n|[ \t]+.*\n)+---\n")
_OTHER_BULLET = re.compile(r"(?m)^( *)(?:[•‣◦] *|(?=\[[ xX]\] )|-(?=\[[ xX]\] ))")
_MARKER = re.compile(r"\A\s*(?:[-*+]|\d+[.)])[ \t]*")
_BOX = re.compile(r"\[ *([xX✓✔-]?) *\](?![(\[:])\s*")
_IS_DONE = re.compile(r"\[ *[xX✓✔-] *\](?![(\[:])|[✅☑✓✔]|~~.*~~\s*$")
_DONE_HEADING = re.compile(r"(?i)\W*(done|completed?|finished|archived?)\W*$")
_NOTES_HEADING = re.compile(r"(?i)\W*(notes?|context|background|conventions|guidelines|rules)\W*$")
_LISTS = ("bullet_list", "ordered_list")


class Found(NamedTuple):
    texts: list[str]
    done: int  # that are left out


@dataclass
class _Section:
    level: int = 0
    heading: str = ""
    blocks: list[SyntaxTreeNode] = field(default_factory=list)
    inner: list["_Section"] = field(default_factory=list)

    @property
    def items(self) -> list[SyntaxTreeNode]:
        return [item for block in self.blocks if block.type in _LISTS for item in block.children]

    @property
    def prose(self) -> list[SyntaxTreeNode]:
        return [block for block in self.blocks if block.type not in _LISTS]


def read_tasks(text: str) -> Found:
    text = _FRONT_MATTER.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if "```" not in text:
        text = _OTHER_BULLET.sub(r"\1- ", text)
    reader = _Reader(textwrap.dedent(text.replace("\xa0", " ")))
    return Found(reader.tasks(), reader.done)


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines, self.done = text.split("\n"), 0
        parser = MarkdownIt("commonmark").enable("table").disable("inline")
        self._top = _Section()
        path = [self._top]
        for block in SyntaxTreeNode(parser.parse(text)).children:
            if block.type == "heading":
                section = _Section(int(block.tag[1]), block.children[0].content.strip())
                path = [each for each in path if each.level < section.level]
                path[-1].inner.append(section)
                path.append(section)
            elif block.type != "hr" and not self._source(block).lstrip().startswith("<!--"):
                path[-1].blocks.append(block)

    def tasks(self) -> list[str]:
        top = self._top
        if top.inner or top.items:
            return self._tasks_in(top, [])
        if len(top.blocks) > 1 or any("\n" in self._source(each) for each in top.blocks):
            raise HiveError(
                "it has no list and no headings, so where one task ends is not clear. "
                'Begin each task with "- ".'
            )
        return [self._source(each) for each in top.blocks]

    def _tasks_in(self, section: _Section, notes: list[str]) -> list[str]:
        """Of a section that holds tasks, as opposed to being one. Its prose goes with each."""
        inner = [each for each in section.inner if not _NOTES_HEADING.match(each.heading)]
        notes = [*notes, *map(self._source, section.prose)]
        notes += [self._whole(each) for each in section.inner if each not in inner]
        has_written_tasks = any(self._is_written_out(each) for each in inner)
        texts = []
        for item in section.items:
            if has_written_tasks and not self._has_box(item) and not self._is_done(item):
                notes.append(self._source(item))
            elif self._is_done(item):
                self.done += 1
            elif words := self._item(item):
                texts.append((words, section.heading if section.level > 1 else ""))
        found = [_with_notes(words, heading, notes) for words, heading in texts]
        for each in inner:
            if _IS_DONE.match(each.heading) or _DONE_HEADING.match(each.heading):
                self.done += len(each.items) or 1
            elif self._holds_tasks(each, inner, has_written_tasks):
                found += self._tasks_in(each, notes)
            else:
                found.append(_with_notes(self._whole(each), "", notes))
        return found

    def _holds_tasks(self, section: _Section, row: list[_Section], are_written_out: bool) -> bool:
        if not (section.items or section.inner):
            return not section.blocks and any(each.items for each in row) and not are_written_out
        if len(row) == 1:  # the file's title
            return section.level == 1 or not self._is_written_out(section) or bool(section.inner)
        if not section.prose and section.items:
            return not are_written_out or all(map(self._has_box, section.items))
        if not section.blocks:
            return not are_written_out
        lists = [each for each in row if each.items and not each.prose]
        return any(self._has_box(item) for item in section.items) and any(
            all(map(self._has_box, each.items)) for each in lists
        )

    def _is_written_out(self, section: _Section) -> bool:
        """A section with a description, and no boxes to tick."""
        is_title = section.level == 1 and section.inner
        return bool(section.prose) and not (is_title or any(map(self._has_box, section.items)))

    def _source(self, node: SyntaxTreeNode) -> str:
        """Without the ticked items that are inside it."""
        start, end = node.map or (0, 0)
        ticked = (each.map for each in node.walk(include_self=False) if self._is_done(each))
        gone = {number for span in ticked if span for number in range(*span)}
        return "\n".join(self._lines[n] for n in range(start, end) if n not in gone).rstrip()

    def _first_line(self, item: SyntaxTreeNode) -> str:
        return _MARKER.sub("", self._lines[item.map[0]]) if item.map else ""

    def _has_box(self, item: SyntaxTreeNode) -> bool:
        return bool(_BOX.match(self._first_line(item)))

    def _is_done(self, node: SyntaxTreeNode) -> bool:
        return node.type == "list_item" and bool(_IS_DONE.match(self._first_line(node)))

    def _item(self, item: SyntaxTreeNode) -> str:
        rest = textwrap.dedent(self._source(item).partition("\n")[2])
        return f"{_without_box(self._first_line(item))}\n{rest}".strip()

    def _whole(self, section: _Section) -> str:
        inner = (f"{'#' * each.level} {self._whole(each)}" for each in section.inner)
        parts = [_without_box(section.heading), *map(self._source, section.blocks), *inner]
        return "\n\n".join(filter(None, parts))


def _without_box(line: str) -> str:
    return line[box.end() :].strip() if (box := _BOX.match(line)) else line.strip()


def _with_notes(words: str, heading: str, notes: list[str]) -> str:
    place = f'In its list, this task is under "{heading}".' * bool(heading)
    shared = "\n\n".join(["Notes for all the tasks of its list:", *notes]) * bool(notes)
    return "\n\n".join(filter(None, [words, place, shared]))
