"""cgrec's files, read by nothing but what docs/format.md says."""
import re
import struct
from pathlib import Path

import pytest

from support.programs import CGREC, ROOT, run
from support.recording import ACT, WITH_TRACEFS

SAMPLE, CGROUP, FINISHED_ROUND, EVENT_UPDATE, COMPRESSED = 9, 19, 68, 78, 81
SPECIFICATION = (ROOT / "docs/format.md").read_text()
PAIRS, ROWS = (
    {int(number): (name, fields) for number, name, fields in
     re.findall(r"^\| (\d+) \| `(\w+)` \| (.*?) \|", table, re.M)}
    for table in SPECIFICATION.split("### Pairs")[1].split("### Rows"))


def records_of(data):
    offset, size = struct.unpack_from("QQ", data, 40)
    end = offset + size
    while offset < end:
        kind, _, length = struct.unpack_from("IHH", data, offset)
        yield kind, data[offset:offset + length]
        offset += length


def width_of(fields):
    """Of a row, from the list of its words."""
    return sum(int(figures[1]) if (figures := re.search(r"(\d+) figures", field)) else
               1 + ("(two words)" in field) for field in fields.split(","))


def read_note(record):
    """Its name, time and content; None for an EVENT_UPDATE of another kind."""
    if struct.unpack_from("Q", record, 8) != (0x6365726763,):
        return None
    number, version, size, time = struct.unpack_from("HHIQ", record, 24)
    body, padding = record[40:40 + size], record[40 + size:]
    assert version == 1 and size <= 65000 and len(record) % 8 == 0 and not any(padding)
    if number in PAIRS:
        name, keys = PAIRS[number]
        words = body.decode(errors="replace").split("\0")[:-1]
        assert all(f"`{key}`" in keys for key in words[::2])
        return name, time, dict(zip(words[::2], words[1::2], strict=True))
    name, fields = ROWS[number]
    start, width = struct.unpack_from("QQ", body)
    if name == "SLEEPS":  # Its rows have call chains between them.
        return name, time, (start, body[16:])
    assert width == width_of(fields), name
    return name, time, (start, list(struct.iter_unpack(f"{width}Q", body[16:])))


def test_every_type_of_note_is_specified():
    header = (ROOT / "record/lib/perfdata/note.h").read_text().split("enum note_type")[1]
    specified = {name: number for number, (name, _) in {**PAIRS, **ROWS}.items()}
    specified.update((name, int(number)) for name, number in
                     re.findall(r"A `(\w+)` note \(type (\d+)\)", SPECIFICATION))

    assert specified == {name: int(number)
                         for name, number in re.findall(r"NOTE_(\w+) = (\d+)", header)}


@pytest.mark.privileged
@pytest.mark.parametrize("form", ["", "-z"])
def test_a_file_is_as_specified(cgroup, form):
    job = cgroup / "job"
    run(*WITH_TRACEFS, CGREC, "-a", *form.split(), "-e", "cpu-clock,cgroup:cgroup_mkdir",
        "--why", "--interval", 100, "--", "sh", "-c",
        'mkdir "$1"; "$0" enter "$1" spin 200 nap 100; rmdir "$1"', ACT, job.dir)
    data = Path("perf.data").read_bytes()
    records = list(records_of(data))
    kinds = {kind for kind, _ in records}
    notes = [note for kind, record in records
             if kind == EVENT_UPDATE and (note := read_note(record))]
    (_, start, host), (_, end, _) = notes[0], notes[-1]

    assert struct.unpack_from("Q", data, 16) == (128 + 16,)
    assert [read_note(records[i][1])[0] for i in (0, -1)] == ["HOST", "END"]
    assert set(host) == set(re.findall(r"`(\w+)`", PAIRS[1][1]))
    assert host["boot_id"] == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert {name for name, _, _ in notes} >= {"TRACE_FORMAT", "COUNTER", "WAITS", "LIFETIMES"}
    starts, ends = zip(*sorted({(rows[0], time) for name, time, rows in notes if name == "COUNTS"}))
    assert (start, *ends) == (*starts, end)
    if form:
        assert kinds == {COMPRESSED, FINISHED_ROUND, EVENT_UPDATE}
    else:
        named = [record[8:16] for kind, record in records if kind == CGROUP]
        assert SAMPLE in kinds and len(named) == len(set(named)) > 2
