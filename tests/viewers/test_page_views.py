"""What the page must get right beyond its first view: shares, search, small screens and so on."""
import json
import re

import pytest
from selenium.webdriver.support.select import Select

from support.builder import KERNEL_TEXT, MS, SECOND, Recording
from support.exports import API, export, shop
from support.programs import TESTDATA, cganalyze, load

SERVER = "shop/api-7d9c/server"
REAL = TESTDATA / "cgrec-v1.data"


def report(*words):
    return json.loads(cganalyze("report", *words, "--format", "json").stdout)


def cut_off(page, selector):
    """The texts of the visible elements that do not fit their boxes or the screen."""
    return page.driver.execute_script(
        """return [...document.querySelectorAll(arguments[0])].filter((e) => e.offsetWidth && (
               e.scrollWidth > e.clientWidth + 1 && e.clientWidth
               || e.getBoundingClientRect().right > innerWidth)).map((e) => e.textContent)""",
        selector)


def test_shares_are_those_of_the_reports(show):
    page = show(REAL)
    rows = report("top")
    assert any(row["is_idle"] for row in rows)
    for row in rows:
        page.find("#cgroup-search").clear()
        page.find("#cgroup-search").send_keys(row["label"])
        shares = [share for name, _, share in page.rows("#tree .row") if name == row["label"]]
        assert f"{row['percent']:.1f}%" in shares, row["label"]
    hottest = next(row for row in report("symbols") if row["symbol"])
    assert page.functions()[hottest["symbol"]][1] == f"{hottest['percent']:.1f}%"


def test_a_search_finds_the_callers_of_the_zoom(page):
    page.at_frame(0.5, 4).click().perform()
    page.find("#search").send_keys("serve")
    assert page.text("#matched") == "100.0% match"


@pytest.mark.parametrize("search, answer", [
    ("/PARSE/i", "33.3% match"), ("/PARSE/", "0.0% match"), ("/e/g", "100.0% match"),
    ("/(/", "invalid expression")])
def test_regular_expressions(page, search, answer):
    page.pick(SERVER)
    page.find("#search").send_keys(search)
    assert page.text("#matched") == answer


def test_a_search_is_in_the_address_as_it_is_typed_and_one_step_back(page):
    page.find("#search").send_keys("pars")
    assert page.driver.current_url.endswith("#search=pars")
    page.driver.back()
    page.settle()
    assert page.text("#matched") == ""


def test_nothing_is_cut_off_on_a_phone(show):
    page = show(REAL, width=390)
    page.driver.execute_script("document.getElementById('flame-panel').scrollIntoView()")
    page.driver.execute_script("""const flame = document.getElementById("flame");
        const box = flame.getBoundingClientRect();
        flame.dispatchEvent(new MouseEvent("click", {clientX: box.x + 9, clientY: box.y + 25}))""")
    assert "sample" in page.text("#frame")
    assert cut_off(page, "h1, h2, #functions-panel th, #waits-panel th, #frame, #selection, "
                         "#legend .name, #timeline-unit") == []
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 390


def test_scrolling_from_the_timeline_keeps_the_range(show):
    page = show(shop().write(), width=390)
    box = page.find("#timeline").rect
    x, y = box["x"] + 200, box["y"] + 90
    steps = [("touchStart", 0), *(("touchMove", n) for n in range(1, 9)), ("touchEnd", None)]
    for kind, n in steps:
        points = [] if n is None else [{"x": x + n, "y": y - 10 * n}]
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                    {"type": kind, "touchPoints": points})
    page.settle()
    assert page.driver.execute_script("return scrollY") > 0
    assert page.text("#range") == "Drag to select a range"


def test_a_deep_cgroup_keeps_its_name(show):
    r = Recording()
    r.cgroup(7, "".join(f"/level{n}" for n in range(1, 15)))
    r.sample(cgroup=7, period=MS)
    page = show(r.write(), width=1280)
    assert "level14" in page.tree() and cut_off(page, "#tree .name") == []


def test_a_zoom_is_named_and_does_not_come_back(page):
    page.at_frame(0.5, 4).click().perform()
    assert "only in the zoom on encode" in page.text("#functions-heading")
    page.pick("a")
    page.pick(SERVER)
    assert "zoom" not in page.text("#functions-heading")
    assert set(page.functions()) == {"encode", "parse"}


def test_a_linked_cgroup_is_in_view(show):
    r = Recording()
    for number in range(2, 202):
        r.cgroup(number, f"/job{number}")
        r.sample(cgroup=number, period=number * MS)
    page = show(r.write()).open("page.html", "#cgroup=/job5")
    assert page.driver.execute_script(
        """const row = document.querySelector("[aria-selected=true]"),
                 box = row.getBoundingClientRect();
           return row.contains(document.elementFromPoint(box.x + 80, box.y + 5))""")


@pytest.mark.parametrize("part", ["cgroup=/gone", "event=cycles", "from=99", "zoom=1e9", "what=x"])
def test_an_address_that_names_something_unknown_says_so(page, part):
    assert not page.find("#unknown").is_displayed()
    page.open("page.html", f"#{part}")
    assert page.find("#unknown").is_displayed() and part in page.text("#unknown")


def test_waits_suffered_and_caused_have_their_own_totals_and_all_rows(show):
    r = Recording(duration=SECOND)
    for number in range(2, 63):
        r.cgroup(number, f"/job{number}")
        r.sample(cgroup=number, period=(100 - number) * MS)
    for number in range(3, 63):
        r.wait(2, "neighbour", MS, other=number)
    r.wait(3, "neighbour", 7 * MS, other=2)
    page = show(r.write())
    page.pick("job2")
    assert (page.text("#waits-total"), page.text("#caused-total")) == ("60.0 ms", "7.00 ms")
    assert page.rows("#caused tr") == [["/job3", "/job2", "7.00 ms"]]
    page.driver.execute_script("document.querySelector('#waits tr:last-child button').click()")
    assert len(page.rows("#waits tr")) == 60


def test_sleeps_are_told_apart_by_the_function_that_slept(show):
    r = Recording(duration=4 * SECOND)
    sleeps = r.event("offcpu-time")
    r.mmap(100, 0x400000, 0x10000, "/usr/lib/libc.so.6", 0)
    for function, ms in ("lock_table", 300), ("read_request", 100):
        r.sample(sleeps, at=SECOND, period=ms * MS, stack=[KERNEL_TEXT, 0x400100, function, "main"])
    page = show(r.write())
    assert {name: own for name, (own, *_) in page.functions().items()} == {
        "lock_table": "300 ms", "read_request": "100 ms"}


def test_a_sleep_covers_the_time_that_it_lasted(show):
    r = Recording(duration=4 * SECOND)
    r.sample(r.event("offcpu-time"), at=4 * SECOND - 1, period=4 * SECOND - 1, stack=["stall"])
    page = show(r.write())
    page.drag(0.26, 0.74)
    assert page.functions()["stall"][0] == "2.00 s"


def test_a_filtered_page_keeps_the_name_of_the_pod(show):
    r = shop()
    r.cgroup(6, API.rpartition("/")[0])
    page = show(r.write(), options=["--cgroup", SERVER])
    assert {"shop/api-7d9c", "server"} <= set(page.tree())


def test_recordings_a_day_apart_both_get_room_and_a_wall_clock(show):
    later = shop(unix_ns=(1_700_000_000 + 86_400) * SECOND)
    page = show(shop().write("a.data"), later.write("b.data"))
    assert re.search(r"11-14 22:13:2\d.*11-15 22:13:2\d", page.text("#timeline"))
    page.pick(SERVER)
    page.drag(0.77, 0.99)
    assert page.text("#range").startswith("86402") and set(page.functions()) == {"encode"}


def test_threads_can_be_merged(page):
    assert [page.frame_name(x, 1) for x in (0.1, 0.9)] == ["gzip", "server"]
    page.find("#merge-threads").click()
    page.at_frame(0.1, 1).click().perform()
    assert page.text("#frame").startswith("main · 4.00 s")


def test_bottom_up(page):
    page.find("#bottom-up").click()
    assert [page.frame_name(x, 1) for x in (0.1, 0.5, 0.9)] == ["compress", "encode", "parse"]
    page.at_frame(0.1, 1).click().perform()
    assert [page.frame_name(x, 2) for x in (0.2, 0.8)] == ["compress", "main"]
    assert page.functions()["compress"][0] == "1.00 s"
    page.open("page.html", "#" + page.driver.current_url.partition("#")[2])
    assert page.frame_name(0.9, 1) == "compress"


def test_a_comparison_is_of_rates_and_coloured_by_change(show):
    page = show(shop().write(), options=["--before", "0..2", "--after", "3..4"])
    page.pick(SERVER)
    assert "500 ms/s → 1.00 s/s (+100%)" in page.text("#selection")
    assert page.functions() == {"encode": ["0/s", "1.00 s/s", "new"],
                                "parse": ["500 ms/s", "0/s", "-100%"]}
    (red, _, blue, _), (red_too, _, blue_too, _) = (page.frame_colour(x, 4) for x in (0.3, 0.9))
    assert red > blue + 50 and blue_too > red_too + 50


def test_the_windows_of_a_comparison_may_be_open(show):
    page = show(shop().write(), options=["--before", "..2", "--after", "3.."])
    page.pick(SERVER)
    assert "500 ms/s → 1.00 s/s (+100%)" in page.text("#selection")


def test_why_follows_the_picked_cgroup(page):
    page.pick(SERVER)
    rows = report("why", "--cgroup", SERVER)
    assert [row[1].split(" · ")[0] for row in page.rows("#why tr")] == [r["state"] for r in rows]
    assert [SERVER, "waiting · neighbour", "/batch/a", "encode", "400 ms"] in [
        row[:5] for row in page.rows("#why tr")]


def test_stacks_that_are_kept_for_a_longer_time_are_prorated_and_marked(browser):
    """The data is that of a page that had to give up slices, which takes a million sums."""
    load(shop().write())
    text = export("html").stdout
    data = json.loads(old := re.search(r'<script id="data"[^>]*>([^<]*)', text)[1])
    data["slicesPerRun"] = len(data["slices"])
    for run in data["runs"]:
        run[2] = 0
    with open("page.html", "w") as file:
        file.write(text.replace(old, json.dumps(data)))
    browser.resize(1400, 860)
    page = browser.open("page.html", "#from=2&to=4")
    page.pick(SERVER)
    assert page.tree()[SERVER][0] == "2.00 s" and "prorated" in page.text("#selection")
    assert page.functions()["encode"][0] == "≈ 1.33 s"


def test_events_keep_the_picked_cgroup(page):
    page.pick(SERVER)
    Select(page.find("#event")).select_by_visible_text("page-faults")
    assert page.text("#selection") == f"{SERVER} · 30 · 10 samples"
