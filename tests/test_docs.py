import re

from tools.write_docs import DOCS, pages


def test_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "run: uv run tools/write_docs.py"


def test_links_lead_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
