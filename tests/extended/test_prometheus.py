"""Debian's Prometheus, node exporter and promtool take our metrics and rules. All on loopback."""
import json
import os
import re
import socket
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support.following import add_file, follow_to_the_end, following, minute
from support.metrics import ODD_NAMES, with_odd_names
from support.programs import CGREC, ROOT, run
from support.recording import background, wait_for

RULES = ROOT / "record/deploy/alerts.yml"
METRICS = "--metrics", "cgrec.prom"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return "%s:%d" % listener.getsockname()


@contextmanager
def prometheus():
    """Yields a function that runs a query. A minute in the rules takes two seconds here."""
    exporter, server = free_address(), free_address()
    Path("rules.yml").write_text(re.sub(r"\b(\d+)m\b", lambda m: f"{2 * int(m[1])}s",
                                        RULES.read_text()))
    Path("prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}]}))

    def query(expression):
        connection = HTTPConnection(server, timeout=60)
        try:
            connection.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
        except ConnectionRefusedError:
            return []
        answer = connection.getresponse()
        rows = json.load(answer)["data"]["result"] if answer.status != 503 else []
        return [(row["metric"], float(row["value"][1])) for row in rows]

    with background("prometheus-node-exporter", f"--web.listen-address={exporter}",
                    "--collector.disable-defaults", "--collector.textfile",
                    "--collector.textfile.directory=.", "--log.level=error"), \
            background("prometheus", f"--web.listen-address={server}", "--log.level=error",
                       "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"):
        assert wait_for(lambda: query("node_textfile_scrape_error"))[0][1] == 0
        yield query


@contextmanager
def spinning(cgroup):
    command = cgroup.command("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                             "while :; do :; done")
    with ExitStack() as processes:
        yield [processes.enter_context(background(*command)) for _ in range(12)]


def check_metrics():
    assert run("promtool", "check", "metrics", input=Path("cgrec.prom").read_text()).stderr == ""


def test_odd_names_stay_label_text():
    add_file(with_odd_names(minute(0)))
    follow_to_the_end(*METRICS)
    check_metrics()
    with prometheus() as query:
        assert {labels["cgroup"]: value for labels, value in query("cgrec_cpu_seconds_total")} == {
            "/web.service": 6, "/batch.service": 12, **dict.fromkeys(ODD_NAMES.values(), 1)}
        assert query('{pod="forged"} or cgrec_forged') == []


@pytest.mark.privileged
def test_a_planted_neighbour_fires_the_alert(cgroup, home):
    """Many victims wait for long in sum, even if other work leaves the hog little of the CPU."""
    victim, hog = ((cgroup / name).create() for name in ("victim", 'hog "1"'))
    firing = 'ALERTS{alertname="CgrecNoisyNeighbour", alertstate="firing"}'
    with following(*METRICS), prometheus() as query, spinning(victim), \
            background(CGREC, "-G", cgroup.path, "--why", "--rotate", 5, "-o", "series/perf.data"):
        wait_for(lambda: query("cgrec_cpu_seconds_total"))
        assert query("ALERTS{alertname!='CgrecNoisyNeighbour'}") == []
        with spinning(hog):
            wait_for(lambda: (victim.path, hog.path) in [
                (labels["cgroup"], labels["culprit"]) for labels, _ in query(firing)], 120)
        check_metrics()
        assert query("histogram_quantile(0.99, cgrec_wait_duration_seconds_bucket) > 0.001")
        assert query("cgrec_lag_seconds < 10")


def test_each_rule_fires_and_a_quiet_host_fires_none():
    """The values are one a minute: 0+30x20 starts at 0, and grows by 30 twenty times."""
    cases = [
        ("NoisyNeighbour", "neighbour_wait_seconds_total", "0+30x20", "0+10x20"),
        ("QuotaThrottled", 'wait_seconds_total{cause="quota"}', "0+30x20", "0+10x20"),
        ("Stalled", 'blocked_seconds_total{reason="disk"}', "0+60x20", "0+10x20"),
        ("OomKill", "oom_kills_total", "0x17 1x2", "0 1x19"),
        ("OomKill", "oom_kills_total", "_x18 1x2", "_x18 0x2"),
        ("LosesRecords", "lost_records_total", "0+6000x20", "0+1x20"),
        ("LosesRecords", "skipped_files_total", "0x17 1x2", "1x20"),
        ("NoData", "data_timestamp_seconds", "600x20", "0+60x20"),
    ]
    assert {case[0] for case in cases} == set(re.findall(r"alert: Cgrec(\w+)", RULES.read_text()))
    tests = [{"interval": "1m", "input_series": [{"series": f"cgrec_{series}", "values": values}],
              "promql_expr_test": [{
                  "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "20m",
                  "exp_samples": [{"labels": f'{{alertname="Cgrec{name}"}}', "value": 1}] * fires}]}
             for name, series, *sides in cases for values, fires in zip(sides, (1, 0))]
    Path("tests.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    run("promtool", "check", "rules", "--lint-fatal", RULES)
    run("promtool", "test", "rules", "tests.yml")
