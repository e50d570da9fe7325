import re

import pytest

from hivewire.api import results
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
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            there = page.parent / (target or page.name)
            assert there.exists(), f"{page}: {target}"
            if anchor:
                headings = re.findall(
                    r"(?m)^#+ (.*)", there.read_text().lower().replace(".", "").replace("'", "")
                )
                assert anchor.replace("-", " ") in headings, f"{page}: {target}#{anchor}"


@pytest.mark.parametrize(
    ("heading", "result"),
    {
        "ps": results.AgentView,
        "result": results.Result,
        "task": results.TaskDetails,
        "report": results.TaskList,
        "events": results.EntryView,
        "cost": results.CostRow,
        "prices": results.PriceView,
        "rules": results.RuleView,
        "budget": results.CapView,
        "quota": results.PlanView,
        "approvals": results.Approval,
        "mail": results.MessageView,
        "bridges": results.BridgeView,
        "status": results.Status,
        "team status": results.TeamStanding,
        "ps --team": results.TeamAgent,
    }.items(),
)
def test_every_json_field_is_explained(heading, result):
    section = (DOCS / "json.md").read_text().split(f"\n## {heading}")[1].partition("\n## ")[0]
    assert [field for field in result.__annotations__ if f"`{field}`" not in section] == []
