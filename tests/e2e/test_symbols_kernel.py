"""Names for the kernel's code: the kernel proper, modules, BPF programs and the vdso."""
import re
import struct
from pathlib import Path

import pytest

from support.builder import KERNEL_TEXT, Note, PerfData, Recording
from support.elf import Elf, by_id, compile_c, copy, names, this_host
from support.programs import Database, cganalyze, load, run

pytestmark = pytest.mark.usefixtures("home")

KERNEL_ID = "4b" * 20
MOVED_TEXT = 0xFFFFFFFF9A200000
MODULE = 0xFFFFFFFFC0100000
KALLSYMS = """\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000200 t do_idle
ffffffff81000100 T schedule
ffffffff81000300 T _etext
ffffffff81000400 D jiffies
ffffffffc0100080 t conntrack_find\t[nf_conntrack]
ffffffffc0100010 t conntrack_hash\t[nf_conntrack]
ffffffffc0100100 r conntrack_table\t[nf_conntrack]
"""
OFFSETS = [0, 0x100, 0x1FF, 0x2FF, 0x300, 0x400]
NAMES = ["startup_64", "schedule", "schedule", "do_idle", None, None]


def kernel_recording(offsets=OFFSETS, text=MOVED_TEXT, build_id=KERNEL_ID, **host):
    recording = PerfData(**host)
    recording.kernel_map(text, 0x4000000)
    if build_id:
        recording.build_id("[kernel.kallsyms]", build_id, kernel=True)
    for offset in offsets:
        recording.sample(stack=[text + offset])
    return recording


@pytest.fixture
def kallsyms():
    Path("kallsyms").write_text(KALLSYMS)
    return "kallsyms"


@pytest.mark.parametrize("text", [
    KALLSYMS, KALLSYMS.replace("\n", " \r\n\r\n"), KALLSYMS.replace("\n", "\r"), KALLSYMS.strip(),
    KALLSYMS.replace("ffffffff", "0xFFFFFFFF"), KALLSYMS.replace(" ", " \t"),
    "\ufeff" + KALLSYMS.split("\n", 2)[2]], ids=range(7))
def test_a_list_from_another_boot_is_shifted(text):
    Path("kallsyms").write_text(text)
    assert names(kernel_recording(), "--kallsyms", "kallsyms") == NAMES


def test_the_cache_serves_the_kernel_of_that_build_id_alone(kallsyms, home):
    copy(kallsyms, by_id(home / ".debug", KERNEL_ID) / "kallsyms")
    assert names(kernel_recording()) == NAMES
    assert names(kernel_recording(build_id="4c" * 20, **this_host())) == [None] * len(NAMES)
    assert "--kallsyms" in Database().value("SELECT remedy FROM binaries")


def test_a_recordings_own_folder_may_hold_the_list(kallsyms):
    folder = kernel_recording().write("recording", "directory")
    copy(kallsyms, folder / "kcore_dir" / "kallsyms")
    assert load(folder).column("SELECT symbol FROM samples ORDER BY sample_id") == NAMES


def test_a_list_without_addresses_is_refused():
    Path("kallsyms").write_text(re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS))
    result = cganalyze("load", kernel_recording().write(), "--kallsyms", "kallsyms", status=1)
    assert "hides the kernel's addresses" in result.stderr


def test_a_vmlinux_gives_names_and_lines():
    Path("root").mkdir()
    vmlinux = compile_c("root/vmlinux", 'asm(".text\\n.globl _text\\n_text: nop");\n'
                        "int schedule(int n) { return n + 1; }", "-nostdlib", "-static", "-fno-pie",
                        "-mcmodel=kernel", f"-Wl,-Ttext={KERNEL_TEXT:#x},-e,_text")
    recording = kernel_recording([vmlinux.symbols["schedule"][0] - vmlinux.symbols["_text"][0]],
                                 build_id=vmlinux.build_id)
    db = load(recording.write(), "--symfs", "root", "--inline")
    assert db.rows("SELECT symbol, line FROM stack_frames") == [("schedule", 2)]


@pytest.mark.privileged
def test_the_running_kernel_names_its_own_recordings_only():
    live = {name: int(address, 16) for address, name in re.findall(
        r"(?m)^(\w+) T (_text|schedule)$", Path("/proc/kallsyms").read_text())}
    notes = Path("/sys/kernel/notes").read_bytes()
    build_id = notes.split(struct.pack("III", 4, 20, 3) + b"GNU\0")[1][:20].hex()
    offsets, text = [live["schedule"] - live["_text"]], live["_text"]
    assert names(kernel_recording(offsets, text + 2**21, build_id)) == ["schedule"]
    assert names(kernel_recording(offsets, text, None, **this_host())) == ["schedule"]
    assert names(kernel_recording(offsets, text + 2**21, None, **this_host())) == [None]
    assert names(kernel_recording(offsets, text, None)) == [None]


def module_recording(start, offsets, **identity):
    recording = kernel_recording([])
    recording.mmap(-1, start, 0x4000, "/lib/modules/6.1.0-test/nf-conntrack.ko.xz", **identity)
    for offset in offsets:
        recording.sample(stack=[start + offset])
    return recording


def test_a_list_names_a_module_only_where_it_lay(kallsyms):
    offsets = [0, 0x10, 0xFF, 0x100]
    assert names(module_recording(MODULE, offsets), "--kallsyms", kallsyms) == [
        None, "conntrack_hash", "conntrack_find", None]
    assert names(module_recording(MODULE + 0x8000, offsets), "--kallsyms", kallsyms) == [None] * 4


def test_a_modules_last_function_does_not_reach_to_its_distant_data(kallsyms):
    Path(kallsyms).write_text(KALLSYMS.replace("ffffffffc0100100", "ffffffffc0300000"))
    assert names(module_recording(MODULE, [0x80, 0x1000]), "--kallsyms", kallsyms) == [
        "conntrack_find", None]


def test_a_modules_file_names_its_text_but_not_what_is_freed_after_loading(home):
    Path("module.c").write_text("""
        __attribute__((section(".init.text"))) int set_up(int n) { return n * n * n * n / 7; }
        int conntrack_hash(int n) { return n + 1; }
        int conntrack_find(int n) { return n + 2; }
        """)
    run("cc", "-O2", "-c", "module.c")
    run("ld", "-r", "--build-id", "-o", "module.ko", "module.o")
    module = Elf("module.ko")
    copy(module.path, by_id(home / ".debug", module.build_id) / "elf")
    functions = ["conntrack_hash", "conntrack_find"]
    offsets = [module.symbols[name][0] for name in functions]
    recording = module_recording(MODULE, [*offsets, 8], build_id=module.build_id)
    assert names(recording) == [*functions, None]


def test_bpf_programs_that_share_an_address_in_turn_keep_their_names():
    recording = kernel_recording([])
    for name in "bpf_prog_1_first", "bpf_prog_2_second":
        recording.ksymbol(MODULE, 0x40, name)
        recording.sample(stack=[MODULE + 0x3F])
        recording.ksymbol(MODULE, 0x40, name, removed=True, at=recording.now + 1)
    assert names(recording) == ["bpf_prog_1_first", "bpf_prog_2_second"]


def test_the_vdso_is_named_by_ours_or_by_a_cached_one(home):
    start, end = (int(word, 16) for word in re.search(
        r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text()).groups())
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        Path("vdso").write_bytes(memory.read(end - start))
    vdso, other_id = Elf("vdso"), "7d" * 20
    (function,) = [name for name in vdso.symbols if name.startswith("clock_getres@")]

    def name(build_id, **host):
        recording = PerfData(**host)
        vdso.map(recording, path="[vdso]", inode=0)
        vdso.sample(recording, function)
        if build_id:
            recording.build_id("[vdso]", build_id)
        return (names(recording)[0] or "").removeprefix("__vdso_")

    assert name(vdso.build_id) == name(None, **this_host()) == "clock_getres"
    assert name(None) == name(other_id, **this_host()) == ""
    Path("vdso").write_bytes(Path("vdso").read_bytes().replace(bytes.fromhex(vdso.build_id),
                                                               bytes.fromhex(other_id)))
    copy("vdso", by_id(home / ".debug", other_id) / "vdso")
    assert name(other_id) == "clock_getres"

    noted = Recording()
    noted.note(Note.BUILD_ID, path="[vdso]", build_id=other_id)
    vdso.map(noted, path="[vdso]", inode=0)
    vdso.sample(noted, function)
    assert names(noted)[0].endswith("clock_getres")
