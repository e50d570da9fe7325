import os

from tests.support.hive import git


class Shop:
    """The test's repository, with one commit, and agents that leave a worktree behind."""

    def __init__(self, hive):
        self.hive, self.root = hive, hive.project
        self.commit({"a.txt": "one\ntwo\nthree\n", "b.txt": "b\n", ".gitignore": ".env\ndata/\n"})

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(os.fsencode(text))

    def commit(self, files, folder=None):
        self.write(files, folder)
        git(folder or self.root, "add", "-A")
        git(folder or self.root, "commit", "-qm", "a change", "--no-verify")

    def git(self, *args):
        return git(self.root, *args).strip()

    def head(self, branch="main"):
        return self.git("rev-parse", branch)

    def start(self, *options, name="bob", script="true", **how):
        command = ("--engine", "generic", "sh", "-c", script)
        return self.hive.cli("run", "--name", name, "--worktree", *options, *command, **how)

    def worker(self, files, *options, name="bob", **how):
        self.start(*options, name=name, **how)
        self.write(files, tree := self.hive.paths.worktree(name))
        return tree

    def trust(self, text):
        self.commit({".hivewire.toml": text})
        self.hive.cli("trust", "--yes")

    def hook(self, name, script):
        (path := self.root / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def is_tidy(self):
        return self.git("branch") == "* main" and "\n" not in self.git("worktree", "list")
