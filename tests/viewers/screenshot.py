"""Takes the pictures in docs/, from the guide's database."""
import html
import os
import re
import shutil
import time
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import Browser
from support.examples import DATABASE
from support.exports import export
from support.programs import CGANALYZE, ROOT
from support.tmux import Tmux

STYLES = {1: "font-weight:bold", 2: "opacity:.6", 7: "background:#3b4a63",
          31: "color:#f88", 32: "color:#8d8", 33: "color:#ec7", 36: "color:#7cd"}
TERMINAL = """<meta charset=utf-8><body style="background:#1b1e24;color:#ddd;margin:12px">
<pre style="margin:0;font:14px/18px 'DejaVu Sans Mono'">{}</pre>"""


def as_html(screen):
    """Knows only the escape codes that tmux writes for `top`."""
    codes, parts = [], re.split(r"\x1b\[([\d;]*)m", screen)
    spans = [html.escape(parts[0])]
    for numbers, text in zip(parts[1::2], parts[2::2]):
        for code in (int(number or 0) for number in numbers.split(";")):
            codes = [old for old in codes if code and not (code == 39 and old > 30)] + [code]
        style = ";".join(STYLES.get(code, "") for code in codes)
        spans.append(f'<span style="{style}">{html.escape(text)}</span>')
    return "".join(spans)


def page(browser):
    export("html", "--frames", "python", "-o", "page.html")
    browser.resize(1280, 860)
    browser.open("page.html").pick("kubepods.slice")


def top(browser):
    with Tmux(CGANALYZE, "top", "-d", "perf.db", columns=120, lines=12) as tmux:
        tmux.until("HISTORY")
        tmux.press(*["Left"] * 8)
        tmux.until(lambda lines: "PAUSED" in lines[0] and lines[2].startswith("backup.service"))
        time.sleep(1)  # for the rest of the keys
        Path("top.html").write_text(TERMINAL.format(as_html(tmux.screen("-eN"))))
    browser.resize(1040, 240)
    browser.open("top.html")


with TemporaryDirectory() as scratch, chdir(scratch):
    os.environ.update(HOME=scratch, TZ="UTC")
    shutil.copy(DATABASE, "perf.db")
    with closing(Browser()) as chromium:
        for show in page, top:
            show(chromium)
            chromium.driver.save_screenshot(str(ROOT / f"docs/{show.__name__}.png"))
