"""The HTML export in Chromium. Every test also fails on any message in the console."""
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from support.builder import MS, SECOND, Recording
from support.exports import HOSTILE_NAMES, answers, hostile, shop
from support.programs import TESTDATA, Database, outside_data

SERVER = "shop/api-7d9c/server"


def functions(page):
    return {name: own for name, (own, *_) in page.functions().items()}


def test_the_first_view(page):
    assert page.text("#facts").startswith("2023-11-14 22:13:20 UTC · 4.00 s · 4 CPUs")
    assert page.text("#selection") == "All cgroups · 4.00 s · 400 samples"
    assert page.tree()[SERVER] == ["3.00 s", "66.7%"]
    assert page.tree()["[idle]"] == ["500 ms", "11.1%"]
    assert page.rows("#functions tr") == [["encode", "2.00 s", "44.4%", "44.4%"],
                                          ["compress", "1.00 s", "22.2%", "22.2%"],
                                          ["parse", "1.00 s", "22.2%", "22.2%"]]
    assert page.rows("#waits tr") == [[SERVER, "/batch/a", "400 ms"],
                                      ["/batch/ab", "its own CPU quota", "250 ms"]]
    assert [page.frame_name(x, 4) for x in (0.05, 0.2, 0.5, 0.9)] == [
        "compress", None, "encode", "parse"]


def test_pick_a_cgroup_select_a_range_zoom_and_search(page):
    page.pick(SERVER)
    assert page.text("#selection") == f"{SERVER} · 3.00 s · 300 samples"
    assert page.frame_name(0.1, 1) == "server"

    page.drag(0.26, 0.74)
    assert page.text("#range").startswith("1 – 3 s")
    assert functions(page) == {"encode": "1.00 s", "parse": "500 ms"}
    assert page.tree()["a"] == ["600 ms", "28.6%"]

    plain = page.frame_colour(0.9, 4), page.frame_colour(0.1, 4)
    page.find("#search").send_keys("PARS")
    assert page.text("#matched") == "33.3% match"
    assert page.frame_colour(0.9, 4) != plain[0] and page.frame_colour(0.1, 4) == plain[1]

    page.at_frame(0.9, 4).click().perform()
    assert page.frame_name(0.1, 4) == "parse"
    assert functions(page) == {"parse": "500 ms"}
    assert page.text("#matched") == "100.0% match"

    page.find("#reset-zoom").click()
    page.find("#reset-range").click()
    assert functions(page) == {"encode": "2.00 s", "parse": "1.00 s"}


def test_the_same_by_keyboard(page):
    page.find("#cgroup-search").send_keys("api-7", Keys.ENTER)
    assert page.text("#selection").startswith(SERVER)
    page.press(Keys.TAB, Keys.TAB, Keys.ARROW_RIGHT, *[Keys.SHIFT + Keys.ARROW_RIGHT] * 4)
    assert page.text("#range").startswith("0 – 1 s")
    assert functions(page) == {"parse": "500 ms"}
    page.press(Keys.ESCAPE, "/", "/^(parse|main)$/")
    assert page.text("#matched") == "100.0% match"
    page.press(*[Keys.TAB] * 3, *[Keys.ARROW_DOWN] * 4, Keys.ARROW_RIGHT)
    assert page.text("#frame").startswith("parse · 1.00 s (33.3%)")
    page.press(Keys.ENTER)
    assert functions(page) == {"parse": "1.00 s"}


def test_the_tree_by_keyboard(page):
    page.find("#tree .row").send_keys(Keys.END, Keys.ARROW_UP, Keys.ENTER)
    assert page.text("#selection") == "/batch/ab · 400 ms · 40 samples"
    page.press(Keys.ARROW_LEFT, Keys.ARROW_LEFT)
    assert "batch" in page.tree() and "ab" not in page.tree()
    page.press(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.SPACE)
    assert page.text("#selection") == "/batch/a · 600 ms · 60 samples"


def test_events_have_their_own_units(page):
    events = Select(page.find("#event"))
    events.select_by_visible_text("page-faults")
    assert page.text("#selection") == "All cgroups · 30 · 10 samples"
    events.select_by_visible_text("offcpu-time")
    assert functions(page) == {"recv": "1.50 s"}


def test_waits_follow_the_cgroup_and_the_range(page):
    page.pick("a")
    assert page.rows("#caused tr") == [[SERVER, "/batch/a", "400 ms"]]
    page.drag(0.01, 0.59)
    assert page.rows("#caused tr") == [[SERVER, "/batch/a", "≈ 160 ms"]]
    page.find("#caused button").click()
    assert page.text("#selection").startswith(SERVER)


def test_the_address_holds_the_view_and_back_undoes(page):
    page.pick(SERVER)
    page.drag(0.51, 0.99)
    page.find("#functions button").click()
    fragment = "#" + page.driver.current_url.partition("#")[2]
    page.driver.back()
    page.driver.back()
    page.settle()
    assert page.text("#selection") == f"{SERVER} · 3.00 s · 300 samples"
    page.open("page.html", fragment)
    assert page.text("#selection") == f"{SERVER} · 2.00 s · 200 samples"
    assert page.text("#matched") == "100.0% match"
    page.open("page.html", "#event=x&cgroup=/gone&from=9&to=x&zoom=1e9&search=/(/")
    assert page.text("#selection") == "All cgroups · 4.00 s · 400 samples"


def test_light_and_dark(page):
    def brightness():
        return sum(page.frame_colour(0.5, 2)[:3]) / 3

    page.prefer("dark")
    assert brightness() < 128
    page.prefer("light")
    assert brightness() > 128
    page.find("#theme").click()
    assert brightness() < 128


def test_hostile_names_stay_text(show):
    r = hostile()
    r.diagnostic("odd", detail="</script><img src=x onerror=alert(1)>")
    page = show(r.write("<b>.data"))
    assert "</script><img" in page.text("#notes-list") and "<b>.data" in page.text("#facts")
    for name in HOSTILE_NAMES.values():
        page.pick(name)
        assert list(functions(page)) == [name] == [page.frame_name(0.5, 2)]
    assert page.rows("img") == [] and len(page.rows("script")) == 2


def test_odd_names_stay_text(show):
    page = show(TESTDATA / "odd-names.data")
    for row in answers("odd-names")[1:]:
        page.find("#cgroup-search").clear()
        page.find("#cgroup-search").send_keys(row["path"].partition("🚀")[0])
        assert row["path"] in page.tree()


def test_the_policy_stops_markup(page):
    page.driver.execute_script('document.body.append(Object.assign(new Image(), {src: "x.png"}))')
    page.settle()
    assert "Content Security Policy" in "".join(page.console())


def test_it_says_what_was_lost_and_pruned(show):
    r = shop()
    r.lost(1234)
    page = show(r.write(killed=True), options=["--limit", "3", "--event", "cpu-clock"])
    for words in "Incomplete recording", "lost records: 1,234", "frames pruned":
        assert words in page.text("#notes-summary")
    assert "400 samples · 100.0% cut short" in page.text("#selection")


def test_many_cgroups_come_in_parts(show):
    r = Recording()
    for number in range(2, 252):
        r.cgroup(number, f"/job{number}")
        r.sample(cgroup=number, period=number * MS)
    page = show(r.write())
    page.pick("150 more…")
    page.pick("50 more…")
    assert page.tree()["job2"][0] == "2.00 ms"


def test_hosts_are_kept_apart(show):
    other = shop(hostname="other", boot_id="other", unix_ns=1_700_000_004 * SECOND)
    page = show(shop().write("a.data"), other.write("b.data"))
    page.drag(0.51, 0.99)
    assert page.tree()["other"] == ["4.00 s", "88.9%"]
    assert page.tree()["builder"] == ["0", "0.0%"]


def test_a_recording_without_samples(show):
    assert show(Recording().write()).text("#selection") == "All cgroups · 0 · 0 samples"


def test_every_event_of_the_outside_recordings(show):
    files = sorted(outside_data("RECORDINGS_DIR").glob("*.data"))
    assert files
    for file in files:
        page = show(file)
        events = Select(page.find("#event"))
        for index in range(len(events.options)):
            events.select_by_index(index)
            samples = Database().value(
                "SELECT count(*) FROM samples WHERE event = ? AND NOT is_idle",
                events.options[index].text)
            assert f" {samples:,} sample" in page.text("#selection"), file
