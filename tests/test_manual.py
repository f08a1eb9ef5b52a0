import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_public_api import exported

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))


def text_of(*pages):
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)


def blocks(language, *pages):
    return re.findall(rf"```{language}\n(.*?)```", text_of(*pages), re.DOTALL)


@pytest.mark.parametrize("pages", [[README], GUIDE], ids=["README", "guide"])
def test_the_examples_are_one_program_that_prints_what_the_pages_say(pages, tmp_path):
    for content in blocks("toml", *pages):
        (tmp_path / content.split()[1]).write_text(content, encoding="utf-8")
    (tmp_path / "game.py").write_text("".join(blocks("python", *pages)), encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "game.py"], cwd=tmp_path, text=True)
    assert printed == "".join(blocks("text", *pages))


def test_the_manual_stays_short():
    assert len(text_of(*MANUAL).split()) < 32_000
    assert len(GUIDE) <= 10
    assert len(text_of(*GUIDE).split()) <= 10_000
    assert len(blocks("python", README)[0].splitlines()) <= 50


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in [README, ROOT / "CHANGELOG.md", *MANUAL]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / link if link else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.slow
def test_the_site_has_every_public_name_on_the_page_of_its_module(tmp_path):
    pytest.importorskip("mkdocs")
    subprocess.check_call([sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT)
    missing = [
        f"{module}.{name}"
        for module, name, _ in exported()
        if f' id="{module}.{name}"'
        not in text_of(tmp_path / "api" / module.rpartition(".")[2] / "index.html")
    ]
    assert missing == []
