"""`export --format clickhouse` and schema/clickhouse/, against SQLite's answers and known rows."""
import json
import re
from pathlib import Path

import pytest

from support.builder import MS, SECOND, Recording
from support.builder.resources import MIB, io, memory, oom_kill
from support.incidents import OTHER, POD, THIRD, VICTIM, Incident
from support.programs import CGANALYZE, ROOT, TESTDATA, cganalyze, load, run

GUESTS = [TESTDATA / "guest-a.data", TESTDATA / "guest-b.data"]
NOON = 1_700_000_000
COUNTED = ["cpu_ns", "context_switches", "page_faults", "cycles", "instructions", "scaled"]


def report(db, *words):
    return json.loads(cganalyze("report", "-d", db.path, "--format", "json", *words).stdout)


def comparable_top(rows):
    """ClickHouse has '' and 0 for SQLite's NULL."""
    numbers = ["cgroup_id", "samples", "period_sum", *COUNTED]
    return sorted((*(row[name] or "" for name in ("host", "label", "cgroup", "event")),
                   *(row[name] or 0 for name in numbers), round(row["percent"] or 0, 6))
                  for row in rows)


def shop(hostname="web-1", samples=3):
    """Two cgroups that are sampled and counted once a second."""
    r = Recording(hostname=hostname, boot_id=hostname, unix_ns=NOON * SECOND)
    r.cgroup(7, "/shop/api")
    r.cgroup(8, "/shopping")
    r.comm(100, "server")
    for second in range(samples):
        start = second * SECOND
        r.sample(cgroup=7, stack=["parse", "main"], period=10, at=start + MS)
        r.sample(cgroup=8, stack=["hash", "main"], period=1, at=start + 2 * MS)
        r.counts("cpu-clock", {7: 500, 8: 20}, start=start, end=start + SECOND)
    return r


def in_manual(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/fleet.md").read_text(), re.DOTALL)


def totals(fleet, **choices):
    return {row["label"]: (row["samples"], row["period_sum"], row["cpu_ns"])
            for row in fleet.report("top", **choices)}


def test_two_guests_with_the_same_ids_give_the_top_of_sqlite(fleet):
    db = load(*GUESTS)
    assert db.value("SELECT count(*) FROM cgroups a JOIN cgroups b USING (cgroup_id) "
                    "WHERE a.path < b.path AND a.cgroup_key IN (SELECT cgroup_key FROM samples)")
    expected = comparable_top(report(db, "top"))

    fleet.send(db)
    assert comparable_top(fleet.report("top")) == expected
    fleet.send(load(GUESTS[1], db="alone.db"), through=fleet.last)
    assert comparable_top(fleet.report("top")) == expected


def test_symbols_and_folded_stacks_are_those_of_sqlite(fleet):
    db = load(*GUESTS, shop().write())
    fleet.send(db)
    fleet.send(db)

    symbols = db.rows("SELECT coalesce(symbol, ''), coalesce(dso, ''), count(*), sum(period) "
                      "FROM samples GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2 LIMIT 100")
    assert [(row["symbol"], row["dso"], row["samples"], row["period_sum"])
            for row in fleet.report("symbols")] == symbols
    folded = cganalyze("export", "--format", "folded").stdout.splitlines()
    assert len(folded) > 5 and sorted(fleet.report("folded")) == sorted(folded)


def test_a_sleep_has_the_symbol_that_it_has_in_sqlite(fleet):
    db = load("--kallsyms", TESTDATA / "cgrec-v1.kallsyms", TESTDATA / "cgrec-v1.data")
    fleet.send(db)
    places = "SELECT DISTINCT coalesce(symbol, ''), dso FROM {} WHERE event = 'offcpu-time'"
    sent = fleet.rows(places.format("cgrec.profile") + " AND kind = 'sample'")
    assert {tuple(row.values()) for row in sent} == set(db.rows(places.format("samples")))


def test_each_recording_lies_on_one_shard_and_both_get_some(shards):
    db = load(*(shop(f"web-{n}").write(f"{n}.data") for n in range(16)))
    shards.send(db, through=shards.first)
    shards.send(db, through=shards.last)

    first, last = (set(server.execute("SELECT recording FROM cgrec.shard").split())
                   for server in shards.servers)
    assert first and last and not first & last
    assert first | last == set(db.column("SELECT fingerprint FROM recordings"))
    assert shards.column("SELECT count() FROM cgrec.profile WHERE kind = 'sample'") == [2 * 96]
    assert comparable_top(shards.report("top")) == comparable_top(report(db, "top"))
    assert {row["hosts"] for row in shards.report("symbols")} == {16}


def test_identical_samples_stay_apart(fleet):
    r = shop(samples=0)
    for _ in range(5):
        r.sample(cgroup=7, stack=["main"], period=10, at=MS)
    db = load(r.write())
    assert db.value("SELECT count(DISTINCT time_ns) FROM samples") == 1
    fleet.send(db)
    fleet.send(db)
    assert totals(fleet) == {"/shop/api": (5, 50, 0)}


def test_a_send_that_broke_off_is_noticed_and_mended_by_the_next(shards):
    r = shop()
    r.sample(cgroup=7, stack=["x" * 1000, "main"], period=1, repeat=12_000)
    db = load(r.write())
    stream = cganalyze("export", "--format", "clickhouse", text=False).stdout
    second_block = stream.rindex(b"\x04kind\x06String") - 3

    assert shards.first.insert(stream[:1000], status=None).returncode
    assert shards.report("top") == []
    shards.first.insert(stream[:second_block])
    (row,) = shards.report("health")
    assert 0 < row["held"] < row["expected"] == 12_012

    shards.send(db, through=shards.last)
    assert shards.report("health") == []
    assert totals(shards) == {"/shop/api": (12_003, 12_030, 1500), "/shopping": (3, 3, 60)}


def test_a_copy_on_the_wrong_shard_is_noticed(shards):
    load(shop().write())
    stream = cganalyze("export", "--format", "clickhouse", text=False).stdout
    for server in shards.servers:
        server.client("--query", "INSERT INTO cgrec.shard FORMAT Native", input=stream, text=False)
    assert [(row["held"], row["expected"]) for row in shards.report("health")] == [(24, 12)]


def test_filtered_sends_that_overlap_add_up_to_the_recording(fleet):
    db = load(shop("other").write("other.data"), shop().write())
    fleet.send(db, "--recording", 2, "--cgroup", "/shop", "--from", 1)
    assert totals(fleet) == {"/shop/api": (2, 20, 1000)}
    fleet.send(load("perf.data", db="alone.db"), "--to", 1.5)
    assert totals(fleet) == {"/shop/api": (3, 30, 1500), "/shopping": (2, 2, 40)}
    fleet.send(db, "--recording", 2, "--cgroup-glob", "*ping")
    assert totals(fleet) == {"/shop/api": (3, 30, 1500), "/shopping": (3, 3, 60)}
    assert fleet.report("health") == []


def test_queries_choose_a_time_and_a_cgroup(fleet):
    fleet.send(load(shop().write()))
    assert totals(fleet, below="'/shop'") == {"/shop/api": (3, 30, 1500)}
    window = {"since": f"toDateTime({NOON + 1})", "until": f"toDateTime({NOON + 2})"}
    assert totals(fleet, **window) == {"/shop/api": (1, 10, 500), "/shopping": (1, 1, 20)}
    assert fleet.report("folded", below="'/shop'", **window) == ["/shop/api;server;main;parse 10"]


def test_events_are_never_added_up(fleet):
    r = Recording()
    clock, faults = r.event("cpu-clock"), r.event("page-faults")
    r.cgroup(7, "/web")
    r.sample(clock, cgroup=7, period=1000)
    r.sample(faults, cgroup=7, period=1, repeat=4)
    fleet.send(load(r.write()))
    assert totals(fleet) == {"/web": (1, 1000, 0)}


def test_counters_are_found_under_their_other_names(shards):
    other, both = shop("other", samples=0), shop("both")
    other.counts("task-clock", {7: 70})
    for value, name in enumerate(["cs", "faults", "cpu-cycles"], 1):
        other.counts(name, {7: value})
    both.counts("task-clock", {7: 1400})
    db = load(both.write("both.data"), other.write("other.data"))
    shards.send(db)

    assert comparable_top(shards.report("top")) == comparable_top(report(db, "top"))
    assert {row["cpu_ns"] for row in shards.report("top", below="'/shop'")} == {70, 1500}
    assert shards.report("health") == []


def test_rotated_files_of_one_boot_share_their_lines(shards):
    later = Recording(hostname="web-1", boot_id="web-1", unix_ns=(NOON + 60) * SECOND)
    rebooted = Recording(hostname="web-1", boot_id="next", unix_ns=(NOON + 120) * SECOND)
    for r, path in ((later, "/shop/api"), (rebooted, "/mail")):
        r.cgroup(7, path)
        r.sample(cgroup=7, period=5)
    db = load(shop().write(), later.write("later.data"), rebooted.write("rebooted.data"))
    shards.send(db)

    assert totals(shards) == {"/shop/api": (4, 35, 1500), "/shopping": (3, 3, 60),
                              "/mail": (1, 5, 0)}
    assert comparable_top(shards.report("top")) == comparable_top(report(db, "top"))


def test_a_row_carries_its_time_and_the_names_of_its_pod(fleet):
    uid, container = "11111111-2222-3333-4444-555555555555", "ab" * 32
    r = shop(samples=0)
    r.cgroup(9, f"/kubepods/pod{uid}/{container}")
    r.workload(container_id=container, pod_uid=uid, container="server", pod="api", namespace="shop")
    r.sample(cgroup=9, stack=["parse", "main"], period=10, at=2 * SECOND + 5)
    r.counts("cycles", {9: 100}, start=SECOND, end=3 * SECOND, running=SECOND)
    r.counts("instructions", {9: 0}, running=0)
    fleet.send(load(r.write()))

    def stored(kind, columns):
        (row,) = fleet.rows(f"SELECT {columns} FROM cgrec.profile WHERE kind = '{kind}'")
        return list(row.values())

    assert stored("sample", "host, namespace, pod, container, container_id, pid, symbol, stack") \
        == ["web-1", "shop", "api", "server", container, 100, "parse", ["main", "parse"]]
    assert stored("sample", "toUInt32(time), nanosecond") == [NOON + 2, 5]
    assert stored("count", "event, toUInt32(time), duration_ns, weight, scaled, pod") \
        == ["cycles", NOON + 1, 2 * SECOND, 200, 1, "api"]


def test_losses_travel_with_the_recording(fleet):
    r = shop()
    r.diagnostic("map_full", 4)
    stripped = shop("other")
    stripped.diagnostic("binaries_stripped", affects="symbols")
    fleet.send(load(r.write(), stripped.write("other.data")))
    assert [row["diagnostics"] for row in fleet.report("health")] == [["map_full=4"]]
    assert fleet.report("health", since=f"toDateTime({NOON + 1})") == []


def test_a_recording_without_a_wall_clock_is_in_no_window(fleet):
    db = load(TESTDATA / "odd-names.data")
    assert "no wall-clock time" in fleet.send(db)
    assert comparable_top(fleet.report("top")) == comparable_top(report(db, "top"))
    assert fleet.report("top", since="toDateTime(1)") == []


@pytest.mark.parametrize("name, shown", [
    ("'); DROP TABLE cgrec.profile; --", None),
    ("\\N\\", None),
    ("café 🚀 12", None),
    (b"a\tb\x1b[2J\xff", "a\\x09b\\x1b[2J\\xff"),
])
def test_hostile_names_stay_text(shards, name, shown):
    raw, shown = (name, shown) if shown else (name.encode(), name)
    r = Recording(hostname=raw)
    r.cgroup(7, b"/" + raw)
    r.comm(100, raw[-15:])
    r.sample(cgroup=7, stack=[raw])
    shards.send(load(r.write()))

    assert [(row["host"], row["cgroup"]) for row in shards.report("top")] == [(shown, "/" + shown)]
    assert [row["symbol"] for row in shards.report("symbols")] == [shown]
    assert shards.report("folded") == cganalyze("export", "--format", "folded").stdout.splitlines()


def test_the_queries_of_the_manual_give_rows(fleet):
    fleet.send(load(*GUESTS))
    queries = in_manual("sql")
    assert queries
    for query in queries:
        if query.startswith("ALTER"):
            fleet.first.execute(query.replace("cgrec.shard", "cgrec.profile")
                                if len(fleet.servers) == 1 else query)
        else:
            assert fleet.rows(query), query


def test_the_script_of_the_manual_deletes_only_what_it_has_sent(shards):
    (script,) = in_manual("bash")
    for word, here in {"/var/lib/cgrec": ".", "cganalyze": str(CGANALYZE),
                       "clickhouse-client": " ".join(shards.first.client_command)}.items():
        script = script.replace(word, here)
    for n in range(2):
        shop(f"web-{n}").write(f"perf.data.{n}")

    assert run("bash", "-c", script.replace("cgrec.profile", "cgrec.none"), status=None).returncode
    assert len(list(Path().glob("perf.data.*"))) == 2
    for _ in range(2):
        run("bash", "-c", script)
    assert not list(Path().glob("perf.data.*"))
    assert sum(row["samples"] for row in shards.report("top")) == 12


def test_a_window_reads_only_its_minutes(shards):
    shards.first.execute(f"""INSERT INTO cgrec.shard (kind, event, time, ordinal)
        SELECT number = 0 ? 'recording' : 'sample', 'cycles',
            toDateTime({NOON} + intDiv(number, 200)), number
        FROM numbers(200000)""")
    window = {"since": f"toDateTime({NOON + 300})", "until": f"toDateTime({NOON + 360})"}
    result = json.loads(shards.first.execute(shards.query("top", **window), "JSON"))
    assert int(result["data"][0]["samples"]) == 12_000
    assert result["statistics"]["rows_read"] < 100_000


def test_why_gives_the_rows_of_sqlite_however_often_they_are_sent(fleet):
    r = Incident()
    r.blocked(90, "ep_poll", "await_work")
    r.blocked(2, "locks_lock_inode_wait", "save", by=(OTHER, "compact"))
    r.wait(VICTIM, "neighbour", SECOND, other=THIRD)
    r.wait(VICTIM, "neighbour", MS, other=OTHER)
    memory(r, VICTIM, current=5 * MIB, max_events=0)
    for device in (8, 0), (8, 16):
        io(r, VICTIM, device=device, written=MIB)
    oom_kill(r, VICTIM, 3 * SECOND, "cache", limit_cgroup=POD, limit=MIB)
    db = load(r.write())
    fleet.send(db, "--from", 1)
    fleet.send(db)

    def comparable(rows, culprit):
        names = "label", "state", "reason", "time_ns", culprit, "culprit_symbol", "symbol", "idle"
        return [[row[name] or None for name in names] for row in rows]

    expected = comparable(report(db, "why"), "culprit_cgroup")
    assert len(expected) == 5 and comparable(fleet.report("why"), "culprit") == expected
    assert fleet.column("""SELECT concat(event, ' ', dso, ' ', toString(weight)) AS row
                           FROM cgrec.profile FINAL
                           WHERE kind IN ('resource', 'oom_kill') AND event != 'io.stat.wios'
                           ORDER BY row""") == [
        f"io.stat.wbytes 8:0 {MIB}", f"io.stat.wbytes 8:16 {MIB}", f"memory.current  {5 * MIB}",
        "oom_kill  1"]
    assert fleet.report("health") == []


def test_limit_is_refused():
    load(shop().write())
    refusal = cganalyze("export", "--format", "clickhouse", "--limit", 5, status=2)
    assert "--limit" in refusal.stderr and not refusal.stdout
