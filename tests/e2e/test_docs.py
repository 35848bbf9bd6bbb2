"""The docs must name what there is, and nothing else."""
import re
import shlex
import shutil

from support.programs import CGANALYZE, ROOT, TESTDATA, load
from support.terminal import Terminal

CGROUP = "`cgroup_key`, `cgroup_id`, `cgroup`, `cgroup_label`"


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


def test_the_output_in_the_readme_is_real():
    shutil.copy(TESTDATA / "cganalyze-v1.db", "perf.db")
    session = re.search(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), flags=re.S)[1]
    examples = re.findall(r"^\$ cganalyze (.*)\n((?:[^$].*\n)+)", session, flags=re.M)
    assert len(examples) == session.count("$ ") > 0
    for arguments, output in examples:
        with Terminal(CGANALYZE, *shlex.split(arguments), columns=100, NO_COLOR="1") as terminal:
            assert re.sub(r"(?m)^cganalyze: .*\n", "", terminal.rest()) == output
