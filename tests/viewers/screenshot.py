"""usage: screenshot.py FILE.png   Takes the README's picture of the page."""
import os
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import Browser
from support.exports import export
from support.programs import TESTDATA, load

picture = Path(sys.argv[1]).resolve()
with TemporaryDirectory() as scratch, chdir(scratch):
    os.environ["HOME"] = scratch
    os.symlink(TESTDATA / "cgrec-v1.data", "perf.data")
    load("perf.data", "--kallsyms", TESTDATA / "cgrec-v1.kallsyms")
    export("html", "-o", "page.html")
    with closing(Browser(1280, 760)) as browser:
        browser.open("page.html").pick("kubepods.slice")
        browser.driver.save_screenshot(str(picture))
