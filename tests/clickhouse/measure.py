"""usage: measure.py RECORDING

Prints what a million samples like those of RECORDING cost on the way to ClickHouse and in it.
Times are medians of three runs.
"""
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from servers import INSERT, SCHEMA, cluster
from support.programs import CGANALYZE, load

RUNS = 3


def cpu_seconds(server):
    """Of the server, and of the children that have ended."""
    stat = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ((int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK"),
            children.ru_utime + children.ru_stime)


def timed(server, action):
    before = time.monotonic(), *cpu_seconds(server)
    action()
    return [end - start for start, end in zip(before, (time.monotonic(), *cpu_seconds(server)))]


def measure(server, recording, folder):
    db = load(recording, db=folder / "perf.db")
    millions = db.value("SELECT sum(sample_count) FROM events") / 1e6
    export = [CGANALYZE, "export", "--format", "clickhouse", "-d", db.path]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}

    def send():
        with subprocess.Popen(export, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as source:
            subprocess.run([*server.client_command, "--query", INSERT], stdin=source.stdout,
                           check=True)

    def show(name, action, reset=""):
        runs = []
        for _ in range(RUNS):
            server.execute(reset or "SELECT 1")
            runs.append(timed(server, action))
        figures = [statistics.median(column) / millions for column in zip(*runs)]
        print(f"{name:24}" + "".join(f"{figure:12.2f}" for figure in figures))

    print(f"{millions * 1e6:,.0f} samples; per million:")
    print(f"{'seconds':24}{'wall':>12}{'server CPU':>12}{'host CPU':>12}")
    show("cganalyze load", lambda: load("--force", recording, db=db.path))
    show("export alone", lambda: subprocess.run(export, **quiet))
    show("export and insert", send, reset="TRUNCATE TABLE cgrec.profile")
    merge = timed(server, lambda: server.execute("OPTIMIZE TABLE cgrec.profile FINAL"))
    print(f"{'one merge':24}" + "".join(f"{figure / millions:12.2f}" for figure in merge))
    for name in ("top.sql", "symbols.sql", "folded.sql"):
        query = [*server.client_command, "--query", (SCHEMA / name).read_text()]
        show(name, lambda: subprocess.run(query, **quiet))

    subprocess.run([*export, "-o", folder / "stream"], **quiet)
    stored = server.execute("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
    sizes = {"the recording": os.path.getsize(recording), "SQLite": os.path.getsize(db.path),
             "the stream": os.path.getsize(folder / "stream"), "ClickHouse": int(stored)}
    print(f"{'bytes':24}{'MB':>12}")
    for name, size in sizes.items():
        print(f"{name:24}{size / 1e6 / millions:12.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, cluster(Path(scratch), 1) as (only,):
        only.execute((SCHEMA / "tables.sql").read_text())
        measure(only, sys.argv[1], Path(scratch))
