"""Go's own table of functions. tests/runtimes has the other versions and ways of linking."""
import random
from pathlib import Path

import pytest

from support.builder import PerfData
from support.elf import Elf, names
from support.go import build, check_stripped

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("home")]


@pytest.mark.privileged
def test_a_stripped_program_has_the_names_and_lines_of_the_whole_one():
    check_stripped("go", "plain")


def test_a_damaged_table_costs_names_and_nothing_else():
    build("go", "plain", "app", "-s -w -B 0x" + "ab" * 20)
    elf, sound = Elf("app"), Path("app").read_bytes()
    recording, chance = PerfData(), random.Random(1)
    table = sound.index(b"\xff\xff\xff\0\0" + (b"\1\10" if sound[18] == 62 else b"\4\10"),
                        elf.code_size) - 1
    addresses = range(elf.code_address, elf.code_address + elf.code_size, 4001)
    for pid in range(100, 130):
        build_id = chance.randbytes(20)
        data = bytearray(sound.replace(bytes.fromhex(elf.build_id), build_id))
        reach, count = chance.choice([(72, 1), (72, 4), (len(data) - table - 4096, 20000)])
        for _ in range(count):
            data[table + chance.randrange(8, reach)] = chance.choice([0, 1, 128, 255])
        Path(f"app{pid}").write_bytes(data)
        elf.map(recording, pid, f"{elf.path}{pid}", build_id=build_id.hex())
        elf.sample(recording, *addresses, pid=pid)
    found = names(recording, "--inline")
    assert len(found) == 30 * len(addresses) and any(found)
