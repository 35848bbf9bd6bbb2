"""The script and folded exports, as speedscope reads them."""
import base64
import json
from collections import Counter
from pathlib import Path

import pytest

from support.builder import MS, Recording
from support.exports import export
from support.programs import BUILD, TESTDATA, load

SPEEDSCOPE = BUILD / "speedscope/node_modules/speedscope/dist/release/index.html"
SAVE = """
    const done = arguments[0];
    URL.createObjectURL = (blob) => { blob.text().then(done); return "#"; };
    HTMLAnchorElement.prototype.click = () => {};
    const timer = setInterval(() => dispatchEvent(
        new KeyboardEvent("keydown", { key: "s", ctrlKey: true })), 50);"""


def opened(browser, format):
    """The weight of each (thread, stack), from the file that speedscope saves."""
    text = base64.b64encode(export(format, text=False).stdout).decode()
    Path("profile.js").write_text(f'speedscope.loadFileFromBase64("profile.txt", "{text}")')
    browser.open(SPEEDSCOPE, f"#localProfilePath={Path('profile.js').resolve()}")
    saved = json.loads(browser.driver.execute_async_script(SAVE))
    browser.console()
    names, weights = [frame["name"] for frame in saved["shared"]["frames"]], Counter()
    for profile in saved["profiles"]:
        stack, before = [], 0
        for event in profile["events"]:
            if stack:
                weights[profile["name"], tuple(stack)] += event["at"] - before
            stack = stack + [names[event["frame"]]] if event["type"] == "O" else stack[:-1]
            before = event["at"]
    return +weights


def test_busy_threads_have_the_totals_of_sql(browser):
    """speedscope weighs a sample by the time to its neighbours, so the ends lose half a period."""
    r = Recording()
    threads = {7: "web 2", 8: "#x"}
    for pid, comm in threads.items():
        r.comm(pid, comm)
    for n in range(1, 301):
        r.sample(at=n * 10 * MS, pid=7, period=10 * MS, stack=["a::f(int, char)", "main"])
        r.sample(at=n * 10 * MS, pid=8, period=10 * MS, stack=["gh"[n % 3 == 0], "main"])
    db = load(r.write())

    found = Counter()
    for (_, stack), seconds in opened(browser, "script").items():
        assert stack[0] == "main"
        found[stack[-1]] += seconds
    assert found == pytest.approx(
        dict(db.rows("SELECT symbol, sum(period) / 1e9 FROM samples GROUP BY 1")), abs=0.0101)


def test_a_real_recording_has_its_threads_and_functions(browser):
    db = load(TESTDATA / "cgrec-v1.data", "--kallsyms", TESTDATA / "cgrec-v1.kallsyms")
    weights = opened(browser, "script")
    spans = db.rows("""SELECT printf('%s pid: %d tid: %d', comm, pid, tid) AS thread,
                           (max(time_ns) - min(time_ns)) / 1e9
                       FROM samples WHERE event = 'cpu-clock' AND tid
                       GROUP BY thread HAVING count(*) > 50""")

    assert spans
    for thread, seconds in spans:
        assert sum(weight for (name, _), weight in weights.items()
                   if name == thread) == pytest.approx(seconds, abs=1e-5)


def test_folded_stacks_have_exactly_the_totals_of_sql(browser):
    db = load(TESTDATA / "cgrec-v1.data")
    found = Counter()
    for (_, stack), weight in opened(browser, "folded").items():
        found[stack[0]] += weight
    assert found == dict(db.rows("""SELECT iif(is_idle, '[idle]', cgroup_label), sum(period)
                                    FROM samples WHERE event = 'cpu-clock' GROUP BY 1"""))
