"""Which file may name an address, and what the names are."""
import http.server
import os
import random
import re
import socket
import struct
import threading
import time
from pathlib import Path

import pytest

from support.builder import SECOND, Note, PerfData, Recording
from support.elf import SOURCES, Elf, by_id, compile_c, copy, names, program, this_host
from support.programs import CGANALYZE, Database, cganalyze, load, run

pytestmark = pytest.mark.usefixtures("home")


def remedy():
    return Database().value("SELECT remedy FROM binaries WHERE remedy IS NOT NULL")


def later(recording):
    """The recording starts after the files that the test has made so far."""
    recording.wall_clock(time.time_ns())
    time.sleep(0.02)  # file times move in ticks
    return recording


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static", "-shared -fPIC",
                                   "-Wl,-Ttext-segment=0x7000000", "-Wl,--build-id=md5"])
def test_a_function_is_named_from_its_first_byte_to_its_last(flags):
    elf = program("app", "triple", "-falign-functions=64", "-fno-reorder-functions", *flags.split())
    start, size = elf.symbols["triple"]
    assert names(elf.recording(start, start + size - 1, start + size, "main")) == [
        "triple", "triple", None, "main"]


def test_another_build_at_the_same_path_gives_no_name_and_a_remedy():
    recorded = program("app", "recorded")
    assert program("app", "impostor").mapped("impostor") == recorded.mapped("recorded")
    assert names(recorded.recording("recorded")) == [None]
    assert "another build" in remedy() and recorded.build_id in remedy()
    assert Database().rows("SELECT dso, build_id, offset FROM stack_frames") == [
        (str(recorded.path), recorded.build_id, recorded.symbols["recorded"][0])]
    assert Database().diagnostics()["binaries_missing"] == 1


@pytest.mark.parametrize("place", ["cache", "old cache", "symfs", "symfs, loose", "symfs, a cache",
                                   "symfs, debug file alone"])
def test_a_file_that_is_gone_is_found_elsewhere(place, home):
    elf = program("app", "triple")
    Path("root").mkdir()
    if "debug" in place:
        elf.split(by_id("root/usr/lib/debug", elf.build_id, ".debug"))
    else:
        copy("app", {"cache": by_id(home / ".debug", elf.build_id) / "elf",
                     "old cache": by_id(home / ".debug", elf.build_id),
                     "symfs": "root/srv/server", "symfs, loose": "root/server",
                     "symfs, a cache": by_id("root", elf.build_id) / "elf"}[place])
    os.remove("app")
    recording = elf.recording("triple", path="/srv/server (deleted)")
    assert names(recording, "--symfs", "root/") == ["triple"]


def test_a_stripped_file_names_only_what_it_exports():
    elf = program("app", "triple", "-rdynamic")
    run("strip", "app")
    assert names(elf.recording("main", "triple")) == ["main", None]
    assert "stripped" in remedy()
    assert Database().diagnostics()["binaries_stripped"] == 1


@pytest.mark.parametrize("debug", ["extra.dbg", ".debug/extra.dbg"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_to_the_right_file_only(debug, build_id):
    elf = program("app", "triple", f"-Wl,--build-id={build_id}")
    elf.split(debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", "app")
    recording = later(PerfData(**this_host()))
    elf.map(recording, build_id=elf.build_id, **elf.inode())
    elf.sample(recording, "triple")
    assert names(recording) == ["triple"]
    program("other", "impostor", f"-Wl,--build-id={build_id}").split(debug)
    assert names(recording) == [None]


def test_minidebuginfo_adds_to_the_exported_names():
    elf = program("app", "triple", "-rdynamic")
    elf.split("mini")
    run("objcopy", "--strip-all", "--keep-symbol=triple", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
    assert names(elf.recording("main", "triple")) == ["main", "triple"]


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now",
                                   "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=lld"])
def test_plt_stubs_have_the_names_that_objdump_gives_them(flags):
    elf = compile_c("app", SOURCES / "frames.c", *flags.split())
    stubs = re.findall(r"(?m)^(\w+) <(\w+@plt)>:$", run("objdump", "-d", "app").stdout)
    run("strip", "app")
    assert {"qsort@plt", "__cxa_finalize@plt"} <= {name for _, name in stubs}
    assert names(elf.recording(*[int(address, 16) + 4 for address, _ in stubs])) == [
        name for _, name in stubs]


@pytest.mark.parametrize("is_stripped", [False, True])
def test_molds_stubs_have_the_usual_names(is_stripped):
    elf = compile_c("app", SOURCES / "frames.c", "-fuse-ld=mold")
    stubs = {name[:-len("$plt")] + "@plt": start for name, (start, _) in elf.symbols.items()
             if name.endswith("$plt")}
    if is_stripped:
        run("strip", "app")
    assert "qsort@plt" in stubs
    assert names(elf.recording(*[start + 10 for start in stubs.values()])) == list(stubs)


@pytest.mark.parametrize("flags", ["-pie", "-z force-bti", "-pie -z pac-plt",
                                   "-z force-bti -z pac-plt"])
def test_arm64_stubs_are_named_from_their_first_word_to_their_last(flags):
    Path("app.s").write_text(".globl _start; _start: bl first; bl second; bl third")
    Path("lib.s").write_text("".join(f".globl {name}; .type {name}, %function; {name}: ret\n"
                                     for name in ("first", "second", "third")))
    for name in "app", "lib":
        run("aarch64-linux-gnu-as", "-o", f"{name}.o", f"{name}.s")
    run("aarch64-linux-gnu-ld", "-shared", "-o", "lib.so", "lib.o")
    run("aarch64-linux-gnu-ld", "--build-id", *flags.split(), "-o", "app", "app.o", "lib.so")
    calls = re.findall(r"\tbl\t(\w+)", run("aarch64-linux-gnu-objdump", "-d", "app").stdout)
    starts = [int(target, 16) for target in calls]
    size = sorted(starts)[1] - min(starts)
    assert size == (16 if flags == "-pie" else 24)
    ends = [start + at for start in starts for at in (0, size - 4)]
    assert names(Elf("app").recording(*ends)) == [
        f"{name}@plt" for name in ("first", "second", "third") for _ in range(2)]


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-fuse-ld=lld", "-Wl,--no-eh-frame-hdr",
                                   "-mcmodel=large -fno-dwarf2-cfi-asm"])
def test_stripped_code_is_split_into_functions(flags):
    elf = program("app", "triple", *flags.split())
    run("strip", "app")
    triple, main = (elf.symbols[name][0] for name in ("triple", "main"))
    assert names(elf.recording(triple, triple + 1, triple + 2, main + 1)) == [None] * 4
    starts = [start - elf.code_address + elf.code_offset for start in (triple, main)]
    assert Database().column("SELECT DISTINCT function_start FROM samples JOIN stack_frames "
                             "USING (stack_id) ORDER BY sample_id") == starts
    assert re.findall(r"app\+0x\w+", cganalyze("report", "symbols").stdout) == [
        f"app+{start:#x}" for start in starts]
    names(elf.recording(sum(elf.symbols["triple"])))  # the padding after it
    assert Database().column("SELECT DISTINCT function_start FROM stack_frames") == [None]


def test_of_aliases_the_public_name_wins_and_labels_do_not_split_functions():
    elf = compile_c("app", r"""
        int __work(int n) { asm volatile("nop\nagain: nop"); return n; }
        int work(int) __attribute__((alias("__work")));
        int weak_work(int) __attribute__((weak, alias("__work")));
        asm(".text\nbare: nop; nop; ret");
        int main(void) { return 0; }
        """)
    assert names(elf.recording("__work", "again", elf.symbols["bare"][0] + 2)) == [
        "work", "work", "bare"]


class TestWithoutBuildId:
    @staticmethod
    def recording(elf, host, **changes):
        recording = later(PerfData(**host))
        elf.map(recording, **{**elf.inode(), **changes})
        elf.sample(recording, "main")
        return recording

    def test_the_same_inode_on_this_machine_is_proof(self):
        assert names(self.recording(program("app", "f"), this_host())) == ["main"]

    def test_the_same_inode_on_another_machine_is_none(self):
        assert names(self.recording(program("app", "f"), {"hostname": "elsewhere"})) == [None]
        assert "no build id" in remedy()

    def test_who_recorded_with_cgrec_is_not_told_to(self):
        elf, recording = program("app", "f"), Recording()
        elf.map(recording, **elf.inode())
        elf.sample(recording, "main")
        assert names(recording) == [None]
        assert "no build id" in remedy() and "record with cgrec" not in remedy()

    @pytest.mark.parametrize("change", [{"inode": 1}, {"device": (250, 250)}, {"old": True}])
    def test_another_inode_is_none(self, change):
        assert names(self.recording(program("app", "f"), this_host(), **change)) == [None]

    def test_a_file_rewritten_in_place_is_none_even_with_its_old_date(self):
        elf, other = program("app", "f"), program("other", "g")
        recording = self.recording(elf, this_host())
        run("cp", "--preserve=timestamps", other.path, elf.path)
        assert names(recording) == [None]


class TestTableByPath:
    """perf lists build ids by path alone, and containers have different files at one path."""

    @pytest.fixture
    def twins(self, home):
        twins = [program("a", "alpha"), program("b", "beta")]
        for elf in twins:
            copy(elf.path, by_id(home / ".debug", elf.build_id) / "elf")
        return twins

    @staticmethod
    def mapping_both(recording, twins, path="/app/server"):
        for pid, elf, function in zip([100, 200], twins, ["alpha", "beta"]):
            elf.map(recording, pid, path, **elf.inode())
            elf.sample(recording, function, pid=pid)
        return recording

    def test_the_only_file_at_a_path_gets_the_id(self, twins):
        recording = twins[0].recording("alpha", path="/app/server", inode=7)
        recording.build_id("/app/server", twins[0].build_id)
        assert names(recording) == ["alpha"]

    @pytest.mark.parametrize("listed", [[0], [1], [0, 1], [0, 0]])
    def test_two_files_at_a_path_get_none(self, twins, listed):
        recording = self.mapping_both(PerfData(), twins)
        for index in listed:
            recording.build_id("/app/server", twins[index].build_id)
        assert names(recording) == [None, None]

    def test_nor_do_they_keep_lines_that_were_read_before_the_second_came(self, twins):
        recording = twins[0].recording(*["alpha"] * 1000, path="/app/server", inode=7)
        recording.build_id("/app/server", twins[1].build_id)
        twins[1].map(recording, 200, "/app/server", inode=8)
        twins[1].sample(recording, "beta", pid=200)
        assert load(recording.write(), "--inline").rows(
            "SELECT DISTINCT symbol, file, line FROM stack_frames") == [(None, None, None)]

    def test_but_the_hosts_own_is_proven_by_its_inode(self, twins):
        recording = self.mapping_both(later(PerfData(**this_host())), twins, twins[0].path)
        for elf in twins:
            recording.build_id(str(twins[0].path), elf.build_id)
        assert names(recording) == ["alpha", None]

    def test_the_hosts_id_is_not_believed_of_a_containers_file(self, twins):
        host, contained = twins
        recording = later(PerfData(**this_host()))
        contained.map(recording, path=host.path, **contained.inode())
        contained.sample(recording, "beta")
        recording.build_id(str(host.path), host.build_id)
        assert names(recording) == [None]
        assert "host's file" in remedy()

    def test_cgrecs_notes_tell_the_two_apart(self, twins):
        recording = self.mapping_both(Recording(), twins)
        for elf in twins:
            (major, minor), inode = elf.inode().values()
            recording.note(Note.BUILD_ID, path="/app/server", major=major, minor=minor,
                           inode=inode, build_id=elf.build_id)
        assert names(recording) == ["alpha", "beta"]

    @pytest.mark.parametrize("noted, expected", [(1, ["alpha", None]), (2, ["alpha", "beta"])])
    def test_a_note_is_not_about_the_next_file_in_that_inode(self, twins, noted, expected):
        recording = Recording()
        for generation, elf, function in zip([1, 2], twins, ["alpha", "beta"]):
            elf.map(recording, path="/app/server", inode=7, generation=generation)
            elf.sample(recording, function)
            if generation <= noted:
                recording.note(Note.BUILD_ID, path="/app/server", inode=7, generation=generation,
                               build_id=elf.build_id)
        assert names(recording) == expected


class TestBadFiles:
    def test_what_is_no_plain_file_is_left_alone(self):
        elf = program("app", "f")
        os.remove("app")
        os.mkfifo("fifo")
        os.symlink("loop", "loop")
        Path("empty").touch()
        with open("huge", "wb") as huge:  # a billion sections, by the escape in the first
            huge.write(b"\x7fELF\2\1\1".ljust(16, b"\0")
                       + struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, 0, 0, 64, 0, 64, 0, 0, 64, 0, 0)
                       + struct.pack("<32xQ24x", 2**30))
            huge.truncate(2**37)
        paths = [Path.cwd() / name for name in ("fifo", "loop", "empty", "huge", ".", "x" * 3000)]
        recording = PerfData(**this_host())
        for pid, path in enumerate([*paths, "/dev/null", "/proc/self/status"] * 2, 100):
            elf.map(recording, pid, path, build_id=elf.build_id if pid < 108 else None, inode=1)
            elf.sample(recording, "main", pid=pid)
        assert names(recording, "--inline", timeout=30) == [None] * 16
        os.remove("huge")

    def test_damage_costs_names_and_nothing_else(self):
        elf = compile_c("app", SOURCES / "frames.c")
        sound, recording, chance = elf.path.read_bytes(), PerfData(), random.Random(1)
        addresses = range(elf.code_address, elf.code_address + elf.code_size, 61)
        for pid in range(100, 400):
            build_id = chance.randbytes(20)
            data = bytearray(sound.replace(bytes.fromhex(elf.build_id), build_id))
            first = chance.choice([0, len(data) * 2 // 3, len(data) - 2500])
            for _ in range(chance.choice([1, 10, 100])):
                data[chance.randrange(first, len(data))] = chance.choice([0, 1, 128, 255])
            Path(f"app{pid}").write_bytes(data[:chance.choice([None] * 9 + [first + 1000])])
            elf.map(recording, pid, f"{elf.path}{pid}", build_id=build_id.hex())
            elf.sample(recording, *addresses, pid=pid)
        found = names(recording, "--inline")
        assert len(found) == 300 * len(addresses) and "main" in found

    @pytest.mark.parametrize("option, path, complaint", [
        ("--symfs", "nowhere", "No such file"), ("--symfs", "perf.data", "not a folder"),
        ("--kallsyms", "nowhere", "No such file"), ("--kallsyms", "perf.data", "not a copy")])
    def test_a_mistaken_option_is_refused(self, option, path, complaint):
        result = cganalyze("load", PerfData().write(), option, path, status=1)
        assert option in result.stderr and complaint in result.stderr
        assert not Path("perf.db").exists()


class TestDebuginfod:
    @pytest.fixture
    def server(self, monkeypatch):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests.append(self.path)
                body = server.files.get(self.path, b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            server.files, server.requests = {}, []
            monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
            monkeypatch.setenv("no_proxy", "*")
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            yield server
            server.shutdown()

    @pytest.mark.parametrize("is_local", [True, False])
    def test_it_supplies_what_is_missing(self, server, is_local):
        elf = program("app", "triple")
        elf.split("debug")
        for kind, path in ("executable", "app"), ("debuginfo", "debug"):
            server.files[f"/buildid/{elf.build_id}/{kind}"] = Path(path).read_bytes()
        assert names(elf.recording("triple", path=None if is_local else "/gone")) == ["triple"]
        assert server.requests == list(server.files)[is_local:]

    def test_its_files_are_checked_too(self, server):
        elf, other = program("app", "triple"), program("other", "impostor")
        server.files[f"/buildid/{elf.build_id}/debuginfo"] = other.path.read_bytes()
        assert names(elf.recording("triple", path="/gone")) == [None]
        assert len(server.requests) == 2

    def test_it_is_not_asked_for_what_is_here(self, server):
        assert names(program("app", "triple").recording("triple")) == ["triple"]
        assert server.requests == []

    def test_a_server_that_is_down_is_given_up(self, monkeypatch):
        elf, recording = program("app", "f"), PerfData()
        for pid in range(100, 105):
            elf.map(recording, pid, "/gone", build_id=f"{pid}" * 4 + "ab" * 14)
            elf.sample(recording, "main", pid=pid)
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{deaf.getsockname()[1]}")
            monkeypatch.setenv("no_proxy", "*")
            assert names(recording) == [None] * 5
        assert Database().diagnostics()["debuginfod_failed"] == 1

    def test_it_is_not_told_the_hash_of_a_file_without_a_build_id(self, server):
        elf = program("app", "f")
        assert names(elf.recording("f", build_id="c64ec000" + "ab" * 16)) == [None]
        assert server.requests == []

    def test_its_client_is_not_loaded_without_servers(self):
        recording = program("app", "f").recording("main", path="/gone").write()
        loaded = run(CGANALYZE, "load", recording, env={**os.environ, "LD_DEBUG": "files"}).stderr
        assert "libdw" in loaded and "libdebuginfod" not in loaded


class TestJitMaps:
    LINES = "1000 10 JS:*render app.js:1\r\n\n0x1010 0x10  hot loop\nrubbish\n1020 10 half writ"
    NAMES = ["JS:*render app.js:1", "hot loop", None]

    @staticmethod
    def sampled(recording, pid):
        recording.mmap(pid, 0x1000, 0x1000, "//anon", 0x1000)
        for address in 0x100F, 0x1010, 0x1020:
            recording.sample(pid=pid, stack=[address])
        return recording

    @pytest.fixture
    def own_map(self):
        path = Path(f"/tmp/perf-{os.getpid()}.map")
        path.write_text(self.LINES)
        yield path
        path.unlink()

    def test_notes_name_their_own_process_only(self):
        recording = self.sampled(self.sampled(Recording(), 100), 200)
        recording.jit_map(100, self.LINES)
        assert names(recording) == self.NAMES + [None] * 3

    def test_a_late_note_counts_with_inlines_too(self):
        recording = self.sampled(Recording(), 100)
        recording.sample(stack=[0x1000], repeat=1000)
        recording.finish_round()
        recording.finish_round()
        recording.jit_map(100, "1000 20 render\n")
        assert names(recording, "--inline")[:3] == ["render", "render", None]
        assert "no line for these addresses" in remedy()
        assert "binaries_missing" not in Database().diagnostics()

    def given(self, data):
        Path("tmp").mkdir()
        Path("tmp/perf-100.map").write_bytes(data)
        return names(self.sampled(PerfData(), 100), "--symfs", ".")

    @pytest.mark.parametrize("start, gap, end", [("\ufeff", " ", "\r\n"), ("", " ", "\r"),
                                                 (" ", "\t", " \n\n")])
    def test_a_map_may_have_been_through_an_editor(self, start, gap, end):
        text = f"{start}1000{gap}10{gap}a b{end}0X1010{gap}1F{gap}café{end}"
        assert self.given(text.encode()) == ["a b", "café", "café"]
        assert "jit_maps_damaged" not in Database().diagnostics()

    @pytest.mark.parametrize("data, cause", [(b"1000 40 half writ", "no line end"),
                                             ("1000 40 wide\n".encode("utf-16"), "UTF-8")])
    def test_a_map_that_cannot_be_used_says_why(self, data, cause):
        assert self.given(data) == [None] * 3
        assert cause in remedy() and Database().diagnostics()["jit_maps_damaged"] == 1

    def test_a_local_map_names_a_local_process(self, own_map):
        assert names(self.sampled(PerfData(**this_host()), os.getpid())) == self.NAMES

    def test_but_not_another_machines_unless_the_user_says_so(self, own_map):
        recording = self.sampled(PerfData(), os.getpid())
        assert names(recording) == [None] * 3
        assert "--symfs /" in remedy()
        assert names(recording, "--symfs", "/") == self.NAMES

    def test_nor_does_the_map_of_an_earlier_process_with_that_pid(self, own_map):
        os.utime(own_map, ns=(time.time_ns() - 86400 * SECOND,) * 2)
        assert names(self.sampled(PerfData(**this_host()), os.getpid())) == [None] * 3
