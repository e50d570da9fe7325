import pytest

from hivewire.core.rules.matching import RuleSet
from hivewire.core.rules.target import Target
from hivewire.daemon.gates.disk import RealDisk
from hivewire.engines.tools import describe_call

FILES = {
    ".git/HEAD": "",
    ".env": "API_KEY=hunter2\n",
    ".env.example": "API_KEY=\n",
    ".gitignore": "local/\n",
    "local/.env": "IGNORED=1\n",
    "src/app.py": "# TODO\n",
    "api/migrations/0001.py": "def up(): pass\n",
    "secrets/db.txt": "password\n",
    "node_modules/lib/.env": "VENDORED=1\n",
}


class Project:
    def __init__(self, home):
        self.home, self.root = home, home / "shop"
        for name, text in FILES.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        (self.root / "config").mkdir()
        (self.root / "config/current.env").symlink_to(self.root / ".env")

    def match(self, rules, tool, tool_input, cwd=None, root=None):
        rules, home, disk = [rules] if isinstance(rules, str) else rules, str(self.home), RealDisk()
        folders = (str(each or self.root) for each in (cwd, root))
        target = Target(describe_call(tool, tool_input), next(folders), home, next(folders), disk)
        return RuleSet(rules, home, disk).first_match(target)

    def catches(self, rules, line):
        return self.match(rules, "Bash", {"command": line}) is not None


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("home"))
