"""The docs must name what there is, and nothing else."""
import re

import pytest

from support.examples import PAGES, with_real_output
from support.programs import ROOT, TESTDATA, load

CGROUP = "`cgroup_key`, `cgroup_id`, `cgroup`, `cgroup_label`, `cgroup_uid`"


def first_column_names(markdown):
    cells = re.findall(r"^\| (.*?) \|", markdown, flags=re.M)
    return set(re.findall(r"`(.*?)`", " ".join(cells).replace("CGROUP", CGROUP)))


def test_every_public_column_is_described():
    db = load(TESTDATA / "node.data")
    actual = {name: set(db.column("SELECT name FROM pragma_table_info(?)", name))
              for name in db.column("""SELECT name FROM sqlite_schema
                                       WHERE name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*'""")}
    sections = re.findall(r"^## ([a-z_]+)\n(.*?)(?=^## )", (ROOT / "docs/schema.md").read_text(),
                          flags=re.M | re.S)
    assert {name: first_column_names(text) for name, text in sections} == actual


def test_all_test_data_has_its_origin():
    listed = {name.rstrip("/") for name in first_column_names((TESTDATA / "README.md").read_text())}
    assert listed == {path.name for path in TESTDATA.iterdir()
                      if path.suffix not in (".tsv", ".md")}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    links = {page: {(page.parent / target).resolve()
                    for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())}
             for page in [ROOT / "README.md", *pages]}
    assert [link for found in links.values() for link in found if not link.exists()] == []
    assert set(pages) <= links[ROOT / "README.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_output_of_the_examples_is_real(page):
    """`make examples` renews it."""
    text = page.read_text()
    assert "$ cganalyze" in text and with_real_output(text) == text
