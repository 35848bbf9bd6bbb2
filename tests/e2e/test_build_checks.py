"""What make says on systems that cannot build the programs, played by made-up headers and tools."""
import os
from pathlib import Path

import pytest

from support.programs import ROOT, run

ENV = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}


def check(group, *settings, status=2):
    build = Path("build").resolve()
    return run("make", "-C", ROOT, f"BUILD={build}", f"CPPFLAGS=-I{Path.cwd()}", *settings,
               build / f"{group}.found", status=status, env=ENV).stderr


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(0o755)
    return Path(path).resolve()


@pytest.mark.parametrize("group, header, text, message", [
    ("cganalyze", "sqlite3.h", '#define SQLITE_VERSION "3.37.2"',
     "SQLite 3.37.2 is too old: version 3.39 or later"),
    ("cganalyze", "sqlite3.h", '#define SQLITE_VERSION "3.7.17"', "SQLite 3.7.17 is too old"),
    ("cgrec", "bpf/libbpf.h", "#define LIBBPF_MAJOR_VERSION 0\n#define LIBBPF_MINOR_VERSION 6",
     "libbpf 0.6 is too old: version 0.8 or later"),
    ("cgrec", "bpf/libbpf.h", "/* 0.5 has no version. */", "libbpf is too old: version 0.8")])
def test_an_old_library_is_named(group, header, text, message):
    write(header, text + "\n")
    messages = check(group)
    assert message in messages and "make dist" in messages


@pytest.mark.parametrize("version", ["3.39.0", "3.100.1"])
def test_a_library_that_is_new_enough_passes(version):
    write("sqlite3.h", f'#define SQLITE_VERSION "{version}"\n')
    assert check("cganalyze", status=0) == ""


@pytest.mark.parametrize("variable, script, message", [
    ("BPFTOOL", "echo 'WARNING: bpftool not found for kernel 6.8' >&2; exit 2",
     "does not run: WARNING: bpftool not found for kernel 6.8"),
    ("BPFTOOL", "echo 'Usage: bpftool gen skeleton FILE'", "bpftool is too old"),
    ("CLANG", "echo 10", "clang 10 is too old"),
    ("CLANG", "exit 1", "cannot compile for BPF")])
def test_a_tool_that_cannot_do_its_job_is_named(variable, script, message):
    tool = write("tool", f"#!/bin/sh\n{script}\n")
    assert message in check("cgrec", f"{variable}={tool}")


def test_demangle_h_is_found_where_red_hat_puts_it():
    for entry in Path("/usr/include").iterdir():
        if entry.name != "libiberty":
            Path(entry.name).symlink_to(entry)
    system = [run("cc", option).stdout.strip()
              for option in ("-print-file-name=include", "-print-multiarch")]
    flags = f"CPPFLAGS=-nostdinc -isystem {system[0]} -I{Path.cwd()} -I/usr/include/{system[1]}"
    assert "libiberty-dev" in check("cganalyze", flags)

    for name in ("demangle.h", "libiberty.h", "ansidecl.h"):
        Path(name).unlink(missing_ok=True)
        Path(name).symlink_to(f"/usr/include/libiberty/{name}")
    check("cganalyze", flags, "CFLAGS=", Path("build/obj/analyze/symbols/demangle.o").resolve(),
          status=0)
