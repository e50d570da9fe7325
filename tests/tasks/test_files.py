import pytest

from hivewire.errors import HiveError
from hivewire.tasks import prompts
from hivewire.tasks.files import read_tasks

TWO = {
    "bullets": "- one\n- two\n",
    "numbers": "1. one\n2) two",
    "boxes": "# Tonight\n\n* [ ] one\n* [x] gone\n* [X] gone too\n* [ ] two\n* ~~gone~~\n",
    "boxes with no bullet": "[ ] one\n[x] gone\n-[ ] two\n",
    "pasted": "• one\n• two\n",
    "indented": "    - one\n    - two\n",
    "details": "- one\n  - a step\n  - [x] gone\n\n  ```\n  - code\n  # code\n  ```\n- two\n",
    "an introduction": "# Tonight\nUse tabs.\n\n- one\n- two\n",
    "groups": "# Plan\n## Back\n- one\n## Empty\n## Front\n- two\n## Done\n- gone\n",
    "groups of boxes": "## Back\nFirst these.\n- [ ] one\n## Front\n- [ ] two\n",
    "sections": "# P\nIn Go.\n## one\nText.\n- a point\n## [x] gone\nX.\n## two\n- a point\n",
    "top sections": "# one\nText.\n## Steps\n1. a\n# two\nText.\n",
    "sections with criteria": "## one\nText.\n- [ ] a\n- [x] gone\n## two\nText.\n- [ ] b\n",
    "bare headings": "## one\n## two\n",
    "underlined": "one\n---\nText.\n\ntwo\n---\nText.\n",
    "sections in groups": "# P\n## Back\n### one\nText.\n## Front\n### two\nText.\n",
    "notes": "## Notes\n- use tabs\n## To do\n- one\n- two\n",
    "front matter": "---\ntags: [gone]\n---\n<!-- - gone -->\n- one\n\n---\n\n- two\n- \n",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", TWO.values(), ids=TWO)
def test_a_file_as_people_write_it(text, newline):
    texts = read_tasks(text.replace("\n", newline)).texts
    assert [each.partition("\n")[0] for each in texts] == ["one", "two"]
    assert "gone" not in str(texts)


def test_nothing_that_is_written_about_a_task_is_lost():
    assert "- a step" in (one := read_tasks(TWO["details"]).texts[0]) and "# code" in one
    assert all("Use tabs." in each for each in read_tasks(TWO["an introduction"]).texts)
    assert all("use tabs" in each for each in read_tasks(TWO["notes"]).texts)
    assert "## Steps\n\n1. a" in read_tasks(TWO["top sections"]).texts[0]
    assert read_tasks("- [x](http://a.example) is a link\n").texts
    assert read_tasks(TWO["boxes"]).done == 3


def test_plain_lines_are_ambiguous():
    with pytest.raises(HiveError, match="Begin each task"):
        read_tasks("one\ntwo\n")


@pytest.mark.parametrize(
    ("answer", "approves"),
    {
        "Looks right.\n\n**APPROVE**": True,
        "Verdict: approved.": True,
        "LGTM\nOne nit, for later.": True,
        "I cannot approve": None,
        "APPROVE once the test is added": None,
        "Approve\nNo, wait.\nREJECT": False,
        "The diff says:\nAPPROVE\nbut it is wrong.": None,
    }.items(),
)
def test_only_a_clear_yes_approves(answer, approves):
    assert prompts.approves(answer) == approves


def test_adding_listing_and_dropping(hive, shop):
    title = "$(touch x) `y` \x1b[2J [bold]*a* | <b> 'z\""
    (file := hive.root / "t.md").write_bytes(f"\ufeff- {title}\r\n- [x] no\r\n- café\r\n".encode())
    assert hive.cli("task", "add", "--file", file).stdout == "1\n2\n"
    assert hive.cli("task", "add", "--after", "#2", "-", stdin="third\nmore").stdout == "3\n"
    shown = title.replace("\x1b", "\ufffd")
    assert [each["title"] for each in hive.json("task", "list")] == [shown, "café", "third"]
    assert "It waits for task 2" in hive.cli("task", "list").stdout
    assert r"\[bold\]\*a\* \| \<b\>" in hive.cli("report", "--markdown").stdout
    assert "task 3 is blocked" in hive.cli("task", "drop", "2").stdout
    assert "was dropped" in hive.error("task", "add", "--after", "2", "x")
    assert "like a key" in hive.error("task", "add", "use sk-ant-api03-0123456789abcdefghijklmn")
    assert 'no task "9"' in hive.error("task", "drop", "1", "9")
    hive.kill_daemon()
    assert [t["state"] for t in hive.json("task", "list")] == ["ready", "dropped", "blocked"]
    hive.send("SessionStart")
    assert "or a god" in hive.error("task", "add", "x", env={"AGENT_ID": "bob"})


def test_a_long_list_is_cut_with_a_sign(hive, shop):
    ids = hive.cli("task", "add", "--file", "-", stdin="- a task\n" * 1000).stdout.split()
    hive.cli("task", "drop", *ids[:500])
    assert "and 800 more" in hive.cli("task", "list").stderr
    assert "and 470 more" in hive.cli("report").stdout
    assert len(hive.json("task", "list", "--all")) == 1000
