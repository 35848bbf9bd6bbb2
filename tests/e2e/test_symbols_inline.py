"""Inlined functions and lines under --inline."""
import os
import re
from pathlib import Path

import pytest

from support.elf import SOURCES, compile_c, copy
from support.programs import load, run

pytestmark = pytest.mark.usefixtures("home")


def check_against_addr2line(elf, reference, *options):
    addresses = [address for function in ("spin", "main")
                 for start, size in [elf.symbols[function]]
                 for address in range(start, start + size)]
    expected = [[(function, Path(file).name, int(line) or None)
                 for function, file, line in re.findall(r"(\w+)\n(\S+):(\d+)", answer)]
                for answer in re.split(r"(?m)^0x\w+$", run(
                    "addr2line", "-afi", "-e", reference, *map(hex, addresses)).stdout)[1:]]
    db = load(elf.recording(*addresses).write(), "--inline", *options)
    stacks = {}
    for sample, symbol, file, line, inlined in db.rows(
            """SELECT sample_id, f.symbol, file, line, inlined FROM samples
               JOIN stack_frames f USING (stack_id) ORDER BY sample_id, depth"""):
        stacks.setdefault(sample, []).append((symbol, Path(file).name, line))
        assert inlined == (symbol not in ("spin", "main"))
    assert list(stacks.values()) == expected
    assert ["stir", "mix", "spin"] in [[frame[0] for frame in stack] for stack in expected]


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5 -gz"])
def test_frames_and_lines_are_those_of_addr2line(flags):
    check_against_addr2line(compile_c("app", SOURCES / "frames.c", *flags.split()), "app")


def test_also_from_a_debug_file_that_shares_part_of_itself():
    elf = compile_c("app", SOURCES / "frames.c", "-gdwarf-4")
    copy("app", "whole")
    elf.split("root/app.debug")
    copy("root/app.debug", "root/twin.debug")
    run("dwz", "-m", "root/common", "-M", "/usr/lib/debug/.dwz/common", "root/app.debug",
        "root/twin.debug")
    check_against_addr2line(elf, "whole", "--symfs", "root")


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_also_from_split_dwarf(version):
    whole = compile_c("whole", SOURCES / "frames.c", version)
    elf = compile_c("app", SOURCES / "frames.c", version, "-gsplit-dwarf")
    assert elf.symbols["spin"] == whole.symbols["spin"]
    check_against_addr2line(elf, "whole")


def lose_dwo(replace=lambda path: None):
    (path,) = Path().glob("*.dwo")
    path.rename("elsewhere")
    replace(path)


def spoil(section):
    Path("junk").write_bytes(b"\x7f" * 64)
    run("objcopy", f"--update-section={section}=junk", "app")


@pytest.mark.parametrize("flags, damage", [
    ("-gsplit-dwarf", lose_dwo), ("-gsplit-dwarf", lambda: lose_dwo(os.mkfifo)),
    ("-gsplit-dwarf -gdwarf-4", lambda: lose_dwo(lambda path: path.write_text("junk"))),
    ("-g", lambda: spoil(".debug_abbrev")), ("-g", lambda: spoil(".debug_info")),
    ("-g", lambda: spoil(".debug_rnglists")), ("-g", lambda: spoil(".debug_line"))])
def test_dwarf_that_cannot_be_read_gives_a_warning_and_no_lines(flags, damage):
    elf = compile_c("app", SOURCES / "frames.c", *flags.split())
    damage()
    start, size = elf.symbols["spin"]
    db = load(elf.recording(*range(start, start + size)).write(), "--inline", timeout=30)
    assert db.rows("SELECT DISTINCT symbol, file, line FROM stack_frames") == [("spin", None, None)]
    assert str(elf.path) in db.value(
        "SELECT detail FROM diagnostics WHERE name = 'dwarf_unreadable'")


def test_split_dwarf_that_is_put_beside_the_program_is_found():
    compile_c("whole", SOURCES / "frames.c")
    Path("built").mkdir()
    run("cc", "-O2", "-g", "-gsplit-dwarf", "-c", SOURCES / "frames.c", cwd="built")
    elf = compile_c("app", Path("built/frames.o"))
    os.rename("built/frames.dwo", "frames.dwo")
    check_against_addr2line(elf, "whole")
