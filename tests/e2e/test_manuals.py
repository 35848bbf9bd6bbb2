"""--help, the man pages and bash completion have the real options, and no name is run as code."""
import re
from pathlib import Path

import pytest

from support.builder import Recording
from support.programs import CGANALYZE, CGREC, ROOT, cganalyze, cgrec, load, run

COMMANDS = {
    "load": "analyze/load_command.c",
    "report": "analyze/report/report.c",
    "sql": "analyze/report/sql.c",
    "resolve": "analyze/resolve_command.c",
    "diff": "analyze/report/diff.c",
    "export": "analyze/export/command.c",
    "drop": "analyze/drop_command.c",
}
SCRIPTS = {CGREC: ROOT / "record/cgrec.bash", CGANALYZE: ROOT / "analyze/cganalyze.bash"}
HOSTILE = ["a b", "$(touch run)", "`touch run`", "it's", "x;touch run", "*"]
HELP = {"-h", "--help"}


def options_in_help(text):
    heads = re.findall(r"^ {2,6}(-\S.*?)(?:  |$)", text, re.MULTILINE)
    listed = {option for head in heads for option in re.findall(r"(?:^|, )(--?\w[\w-]*)", head)}
    return listed | set(re.findall(r"--\w[\w-]*", text.splitlines()[0]))


def options_in_source(name):
    """The long ones, from the table that getopt is given."""
    source = (ROOT / name).read_text()
    if "FILTER_OPTIONS" in source:
        source += (ROOT / "analyze/report/filters.h").read_text()
    return {f"--{option}" for option in re.findall(r'"([\w-]+)",\s+\w+_argument,', source)}


def options_in_page(text):
    items = " ".join(re.findall(r"^\.It (Fl .*)", text, re.MULTILINE))
    return {f"-{name}" for name in re.findall(r"Fl (\S+)", items)}


def long_ones(options):
    return {option for option in options if option.startswith("--")}


def completions(program, *words):
    """What bash would put on the command line in place of the last word."""
    script = """source "$1"; shift; compopt() { :; }
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); "_${1##*/}" "$1"
        for reply in "${COMPREPLY[@]}"; do echo "$reply"; done"""
    result = run("bash", "-c", script, "bash", SCRIPTS[program], program, *words)
    assert not result.stderr
    return set(result.stdout.splitlines())


def as_bash_reads(words):
    return set(run("bash", "-c", "printf '%s\\n' " + " ".join(words)).stdout.splitlines())


def test_cgrec_has_the_same_options_everywhere():
    options = options_in_help(cgrec("--help").stdout)
    page = (ROOT / "docs/man/cgrec.1").read_text()
    implied = {f"-{name}" for name in re.findall(r"^\.Fl (\S+)", page.split(".Ss Implied")[1]
                                                 .split(".Sh")[0], re.MULTILINE)}

    assert options_in_source("record/options.c") == long_ones(options) | implied
    assert options_in_page(page) == options
    assert completions(CGREC, "-") == long_ones(options)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_the_same_options_everywhere(command):
    options = options_in_help(cganalyze(command, "--help").stdout) | HELP
    parts = re.split(r"^\.S[hs] (\w+).*", (ROOT / "docs/man/cganalyze.1").read_text(),
                     flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2]))
    page = sections[command] + (sections["FILTERS"] if "FILTERS" in sections[command] else "")
    shared = HELP if command == "diff" else options_in_page(sections["DESCRIPTION"])

    assert options_in_source(COMMANDS[command]) == long_ones(options)
    assert options_in_page(page) | shared == options
    assert completions(CGANALYZE, command, "-") == long_ones(options)


@pytest.mark.parametrize("words", [[CGREC], [CGANALYZE], *([CGANALYZE, name] for name in COMMANDS)],
                         ids=lambda words: Path(words[-1]).name)
def test_help_has_examples(words):
    program = " ".join([words[0].name, *words[1:]])
    assert program in re.split(r"\nExamples?:\n", run(*words, "--help").stdout)[1]


def test_both_programs_have_the_same_version():
    version = re.fullmatch(r"cgrec (\d+\.\d+\.\d+)\n", cgrec("--version").stdout)[1]
    assert cganalyze("--version").stdout == f"cganalyze {version}\n"


def test_commands_formats_and_reports_are_completed():
    def listed(text, heading):
        return set(re.findall(r"^  (\w+)", text.split(heading)[1].split("\n\n")[0], re.MULTILINE))

    assert listed(cganalyze("--help").stdout, "Commands:") == set(COMMANDS)
    assert completions(CGANALYZE, "") == {*COMMANDS, "--help", "--version"}
    assert completions(CGANALYZE, "export", "--format", "") == listed(
        cganalyze("export", "--help").stdout, "Formats:")
    assert completions(CGANALYZE, "report", "--format", "=", "t") == {"table", "tsv"}
    assert completions(CGANALYZE, "report", "call") == {"callers", "callees"}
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
