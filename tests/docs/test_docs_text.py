"""The manual's links, its generated pages, and the suites that it shows."""

import json
import re
import runpy
from urllib.parse import unquote

import jsonschema
import pytest
import yaml
from markdown_pages import CHECKOUT, PAGES, README, anchors, blocks, links

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def broken_links(page):
    for link in links(page.read_text()):
        if re.match(r"[a-z]+:", link):
            continue
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (
            anchor and target.suffix == ".md" and anchor not in anchors(target.read_text())
        ):
            yield link


@each_page
def test_relative_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_and_a_missing_heading_are_broken_links(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# How `it` works\n[a](#how-it-works) [b](page.md#why) ![c](gone.png)\n")
    assert list(broken_links(page)) == ["page.md#why", "gone.png"]


def test_the_readme_leads_to_every_page():
    linked = {CHECKOUT / link for link in links(README.read_text())}
    assert [page.name for page in PAGES if page not in {README, *linked}] == []


@each_page
def test_no_shell_block_escapes_being_run_by_another_name(page):
    languages = {block.language for block in blocks(page.read_text())}
    assert not languages & {"bash", "shell", "zsh"}, "use sh, or console for what cannot run in CI"


def test_the_generated_pages_are_current(build):
    pages = runpy.run_path(str(CHECKOUT / "scripts" / "make_reference.py"))["pages"]
    generated = pages(build / "attndiff")
    assert generated
    for path, text in generated.items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/make_reference.py"


def test_yaml_blocks_parse_and_suites_load(attndiff, suite):
    schema = json.loads((CHECKOUT / "configs" / "suite.schema.json").read_text())
    suites = 0
    for page in PAGES:
        for block in blocks(page.read_text()):
            document = yaml.safe_load(block.text) if block.language == "yaml" else None
            if isinstance(document, dict) and "matrices" in document:
                loaded = attndiff("list", suite(block.text))
                assert loaded.code == 0, f"{page.name}:{block.line}: {loaded.stderr}"
                jsonschema.validate(document, schema)
                suites += 1
    assert suites > 0
