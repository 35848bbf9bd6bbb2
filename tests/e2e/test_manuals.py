"""--help, the man pages and bash completion have the real options, and no name is run as code."""
import re
from pathlib import Path

import pytest

from support.builder import Recording
from support.programs import CGANALYZE, CGREC, ROOT, cganalyze, cgrec, load, run

COMMANDS = re.findall(r"^  (\w+) ", cganalyze("--help").stdout.split("Commands:")[1]
                      .split("\n\n")[0], re.MULTILINE)
USAGES = [[CGREC], *([CGANALYZE, name] for name in COMMANDS)]
HOSTILE = ["a b", "$(touch run)", "`touch run`", "it's", "x;touch run", "*"]


def long_options(text):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


def completions(program, *words):
    """What bash would put on the command line in place of the last word."""
    script = """source "$1"; shift; compopt() { :; }
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cgrec "$1"
        for reply in "${COMPREPLY[@]}"; do echo "$reply"; done"""
    result = run("bash", "-c", script, "bash", ROOT / "record/deploy/completion.bash", program,
                 *words)
    assert not result.stderr
    return set(result.stdout.splitlines())


def as_bash_reads(words):
    return set(run("bash", "-c", "printf '%s\\n' " + " ".join(words)).stdout.splitlines())


@pytest.mark.parametrize("words", USAGES, ids=lambda words: Path(words[-1]).name)
def test_the_man_page_and_completion_have_every_option(words):
    options = long_options(run(*words, "--help").stdout)
    page = run("sh", "-c", 'cd "$0" && .mk/man.sh "$1"', ROOT, words[0]).stdout.replace("\\-", "-")
    section = page.split(f".Ss {words[1]}\n")[1].split(".Ss ")[0] if words[1:] else page

    assert len(options) > 1
    assert set(re.findall(r'^\.It Sy "(?:-\w, )?(--[\w-]+)', section, re.MULTILINE)) == (
        options - {"--help"})
    assert completions(*words, "-") == options


@pytest.mark.parametrize("words", [[CGREC], [CGANALYZE], *([CGANALYZE, name] for name in COMMANDS)],
                         ids=lambda words: Path(words[-1]).name)
def test_help_has_examples(words):
    program = " ".join([words[0].name, *words[1:]])
    assert program in re.split(r"\nExamples?:\n", run(*words, "--help").stdout)[1]


def test_both_programs_have_the_same_version():
    version = re.fullmatch(r"cgrec (\d+\.\d+\.\d+)\n", cgrec("--version").stdout)[1]
    assert cganalyze("--version").stdout == f"cganalyze {version}\n"


def test_commands_formats_and_reports_are_completed():
    assert {"load", "report", "sql", "resolve", "diff", "export", "drop"} <= set(COMMANDS)
    assert completions(CGANALYZE, "") == {*COMMANDS, "--help", "--version"}
    assert completions(CGANALYZE, "export", "--format", "") >= {"html", "folded", "pprof"}
    assert completions(CGREC, "--call-graph", "d") == {"dwarf"}
    assert completions(CGANALYZE, "report", "--format", "=", "t") == {"table", "tsv"}
    assert completions(CGANALYZE, "report", "calle") == {"callers", "callees"}
    assert completions(CGREC, "-e", "cycles,page") == {"cycles,page-faults"}


def test_names_from_a_database_stay_text():
    r = Recording()
    for cgroup_id, name in enumerate([*HOSTILE, "new\nline"], 10):
        r.cgroup(cgroup_id, f"/t/{name}")
        r.sample(cgroup=cgroup_id)
    load(r.write(), db="other.db")

    offered = completions(CGANALYZE, "report", "-d", "other.db", "--cgroup", "/t/")
    assert as_bash_reads(offered) == {f"/t/{name}" for name in HOSTILE}
    assert completions(CGANALYZE, "report", "--cgroup", "$(touch run)") == set()
    assert not Path("run").exists()


@pytest.mark.privileged
def test_names_of_live_cgroups_stay_text(cgroup):
    for name in HOSTILE:
        (cgroup / name / "child").create()

    offered = completions(CGREC, "-G", f"{cgroup.path}/")
    assert as_bash_reads(offered) == {f"{cgroup.path}/{name}/" for name in HOSTILE}
    assert completions(CGREC, "-G", f"{cgroup.path}/a\\ b/") == {f"{cgroup.path}/a\\ b/child/"}
    assert not Path("run").exists()
