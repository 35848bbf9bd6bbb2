"""Debian's Python and Java, in their own function names. tests/runtimes has the other versions."""
import os
from pathlib import Path

import pytest

from support.containers import SECRET, contained
from support.programs import cganalyze, cgrec, load, run
from support.recording import perf
from support.runtimes import (DEBIAN_JAVA, DEBIAN_PYTHON, JAVA_PARTS, PYTHON_PARTS, SOURCES,
                              check_naps, check_offsets, check_shapes, check_stuck_threads,
                              compile_shapes, frames_by_stack, is_whole, python_command, record,
                              share, stacks_of)

WITH_SECRET = {"env": {**os.environ, "SECRET": SECRET * 20, "HOME": "."}}


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    return compile_shapes(DEBIAN_JAVA, tmp_path_factory.mktemp("classes"))


def assert_no_secret():
    for path in "perf.data", "perf.db":
        for encoding in "ascii", "utf-16-le":
            assert SECRET.encode(encoding) not in Path(path).read_bytes()


def test_the_table_of_offsets_agrees_with_the_headers():
    check_offsets(DEBIAN_PYTHON)


@pytest.mark.privileged
def test_python_of_known_shape_has_its_functions_among_the_native_ones():
    db = record(*python_command(DEBIAN_PYTHON, 0.15, *PYTHON_PARTS), **WITH_SECRET)
    stacks = stacks_of(db)
    check_shapes(stacks, "python", PYTHON_PARTS)
    sorting = [stack.symbols() for stack in stacks if "compare" in stack.symbols("python")]
    assert sorting
    for names in sorting:
        assert names.index("callbacks") < names.index("ffi_call") < names.index("compare")
    assert any("Ledger.règlement" in stack.symbols("python") for stack in stacks)
    assert db.rows("""SELECT symbol, dso FROM samples WHERE symbol IS NOT NULL GROUP BY 1, 2
                      ORDER BY count(*) DESC LIMIT 1""") == [("spin", str(SOURCES / "shapes.py"))]
    assert sorted(db.column("SELECT printf('%x', ip) FROM samples")) == sorted(
        perf("script", "-G", "-F", "ip").split())
    hottest = cganalyze("report", "symbols", "--frames", "python").stdout
    assert "spin" in hottest and "PyEval" not in hottest
    assert_no_secret()
    # perf sees the interpreter, and nothing of ours.
    script = perf("script", "-F", "ip,sym")
    assert "_PyEval_EvalFrameDefault" in script and "spin\n" not in script


@pytest.mark.privileged
def test_a_stripped_program_with_libpython_and_another_name_is_recognised():
    Path("embed.c").write_text("int Py_BytesMain(int, char **);\n"
                               "int main(int n, char **words) { return Py_BytesMain(n, words); }")
    version = run(DEBIAN_PYTHON, "-c", "import sys; print(sys.version_info[1])").stdout.strip()
    run("cc", "-s", "-o", "server", "embed.c", f"-lpython3.{version}")
    parts = ["calls", "forks", "threads"]
    check_shapes(stacks_of(record(*python_command("./server", 0.15, *parts))), "python", parts)


@pytest.mark.privileged
def test_a_static_python_of_another_name_is_recognised_where_another_program_was():
    db = record("sh", "-c", """cp /bin/sh worker
        ./worker -c 'i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done'
        cp "$0" worker && ./worker "$@" """, *python_command(DEBIAN_PYTHON, 0.3, "calls"))
    check_shapes(stacks_of(db), "python", ["calls"], least_whole=0.5)


@pytest.mark.privileged
def test_a_stack_deeper_than_the_limit_says_that_frames_are_missing():
    db = record(DEBIAN_PYTHON, "-c", """import sys
sys.setrecursionlimit(5000)
def down(depth): return down(depth - 1) if depth else sum(range(10**7))
down(2000)""")
    deepest = max(stacks_of(db, "true"), key=lambda stack: stack.weight)
    assert deepest.symbols("python") == ["[truncated]"] + ["down"] * 1024


@pytest.mark.privileged
@pytest.mark.slow
def test_java_of_known_shape_has_compiled_inlined_interpreted_and_native_frames(java):
    stacks = stacks_of(record(*java, 0.3, *JAVA_PARTS, **WITH_SECRET))
    check_shapes(stacks, "java", JAVA_PARTS)
    assert any(name.startswith("Java_java_util_zip_Deflater") for stack in stacks
               for name in filter(None, stack.symbols("native")))
    assert any("Shapes$Card.settle" in stack.symbols("java") for stack in stacks)
    assert_no_secret()
    assert "Shapes.spin" not in perf("script", "-F", "ip,sym")


@pytest.mark.privileged
@pytest.mark.slow
def test_java_has_no_wrong_name_while_classes_are_unloaded(java):
    stacks = stacks_of(record(*java, 1.5, "unloading"))
    check_shapes(stacks, "java", ["unloading"], least_whole=0.9)


@pytest.mark.privileged
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["python", "java"])
def test_sleeps_have_the_runtimes_frames(kind, java):
    command = python_command(DEBIAN_PYTHON, 1, "naps") if kind == "python" else [*java, 1, "naps"]
    check_naps(record(*command, options=["--off-cpu"], **WITH_SECRET), kind)
    assert_no_secret()
    perf("script")


@pytest.mark.privileged
@pytest.mark.slow
def test_threads_that_slept_before_the_recording_have_python_frames():
    check_stuck_threads(DEBIAN_PYTHON)


@pytest.mark.privileged
def test_a_waker_has_its_python_frames():
    db = record(DEBIAN_PYTHON, "-c", """import os, time
reader, writer = os.pipe()
def announce(): os.write(writer, b"!")
if os.fork():
    for _ in range(20): time.sleep(0.01); announce()
    os.wait()
else:
    for _ in range(20): os.read(reader, 1)""", options=["--off-cpu"])
    frames = frames_by_stack(db)
    assert ["<module>", "announce"] in [
        [frame.symbol for frame in frames[stack_id] if frame.kind == "python"]
        for stack_id in db.column("SELECT waker_stack_id FROM sleeps")]


@pytest.mark.privileged
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["python", "java"])
def test_each_compressed_file_of_a_series_names_a_container_that_is_gone(kind, java):
    part = {"python": "calls", "java": "inlining"}[kind]
    if kind == "python":
        command = contained('cp "$1" "$2" app; app/python3 app/shapes.py 2.1 calls; true',
                            DEBIAN_PYTHON, SOURCES / "shapes.py")
    else:
        command = contained('"$@"; true', *java, 2.1, part)
    cgrec("-z", "--rotate", 1, "-o", "series.data", "--", *command)
    files = sorted(Path().glob("series*"))
    assert len(files) >= 3
    # On a busy machine there are many files, each with few samples.
    by_file = [stacks_of(load(file, db=f"{file}.db")) for file in files[-5:]]
    by_file = [stacks for stacks in by_file if sum(stack.weight for stack in stacks) > 10**7]
    assert len(by_file) >= 2
    for stacks in by_file:
        assert share(stacks, lambda stack: is_whole(stack, kind)) > 0.5
    check_shapes(sum(by_file, []), kind, [part], least_whole=0.9)
    perf("script", file=files[1])


@pytest.mark.privileged
def test_frame_pointers_read_no_runtime():
    db = record(*python_command(DEBIAN_PYTHON, 0.1, "calls"), options=["--call-graph", "fp"])
    assert "python" not in db.column("SELECT DISTINCT kind FROM stack_frames")


@pytest.mark.privileged
def test_an_unknown_version_gives_native_frames_and_says_why():
    Path("fake.c").write_text("""
        const unsigned long Py_Version = 0x036300f0;
        char _PyRuntime[4096], PyCode_Type[64], PyUnicode_Type[64];
        void _PyEval_EvalFrameDefault(void) { for (volatile int i = 0; i < 200000000; i++); }
        int main(void) { _PyEval_EvalFrameDefault(); }""")
    run("cc", "-rdynamic", "-Wl,--hash-style=sysv", "-o", "worker", "fake.c")
    assert "Python 3.99" in cgrec("--", "./worker").stderr
    db = load()
    assert db.diagnostics()["python_unsupported"] == 1
    assert share(stacks_of(db, "true"), lambda s: "_PyEval_EvalFrameDefault" in s.symbols()) > 0.9
