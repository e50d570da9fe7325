"""A project is its repository's root folder. Its name is a label, which never changes."""

from dataclasses import dataclass, field
from pathlib import PurePath


@dataclass
class Projects:
    names: dict[str, str] = field(default_factory=dict)  # by root
    marks: dict[str, str] = field(default_factory=dict)  # by root; they survive a move
    unstored: set[str] = field(default_factory=set)  # roots

    def name_of(self, root: str) -> str:
        """The folder's name. If another project has that, the folders above tell them apart."""
        if root in self.names:
            return self.names[root]
        path, taken = PurePath(root), set(self.names.values())
        parts = [*path.parts[1:-1], path.name.removesuffix(".git") or "root"]
        endings = ("/".join(parts[-length:]) for length in range(1, len(parts) + 1))
        return next((name for name in endings if name not in taken), root)

    def add(self, root: str) -> str:
        if root not in self.names:
            self.names[root] = self.name_of(root)
            self.unstored.add(root)
        return root

    def mark(self, root: str, mark: str) -> None:
        if self.marks.get(root) != mark:
            self.marks[root] = mark
            self.unstored.add(root)

    def move(self, old: str, new: str) -> None:
        self.names[new], self.marks[new] = self.names.pop(old), self.marks.pop(old)
        self.unstored = self.unstored - {old} | {new}
