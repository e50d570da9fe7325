import re

from hivewire.protocol.events import Decision
from tools.write_docs import DOCS, pages


def test_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "run: uv run tools/write_docs.py"


def test_the_example_engine_works():
    [source] = re.findall(r"```python\n(.*?)```", (DOCS / "writing-an-engine.md").read_text(), re.S)
    exec(source, module := {})
    engine = module["ENGINE"]
    event = engine.translate("before", {"tool": "shell", "args": {"command": "ls"}})
    assert (event.hook_event_name, event.tool_name) == ("PreToolUse", "shell")
    assert engine.reply("before", Decision(deny="no")) == '{"block": "no"}'


def test_links_lead_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
