"""The examples in the docs. Run as a module, it writes today's output into them."""
import os
import re
import shlex
import shutil
from contextlib import chdir
from tempfile import TemporaryDirectory

from support.programs import CGANALYZE, ROOT, TESTDATA
from support.terminal import Terminal

GUIDE = ROOT / "docs/guide.md"
PAGES = [ROOT / "README.md", GUIDE]
DATABASE = TESTDATA / "cganalyze-v2.db"
SESSION = re.compile(r"(?<=```console\n).*?(?=```)", flags=re.S)


def commands(session):
    return re.findall(r"^\$ cganalyze (.*)", session, flags=re.M)


def output(arguments):
    """On perf.db, in a terminal, and without the messages."""
    with Terminal(CGANALYZE, *shlex.split(arguments), columns=110, NO_COLOR="1",
                  TZ="UTC") as terminal:
        return re.sub(r"(?m)^cganalyze: .*\n", "", terminal.rest())


def with_real_output(text):
    shutil.copy(DATABASE, "perf.db")
    return SESSION.sub(lambda session: "".join(
        f"$ cganalyze {words}\n{output(words)}" for words in commands(session[0])), text)


def guide_script(heading):
    """The commands to type under a heading of the guide, as root would type them."""
    section = GUIDE.read_text().split(f"# {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(r"```sh\n(.*?)```", section, flags=re.S)).replace("sudo ", "")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["HOME"] = scratch
        for page in PAGES:
            page.write_text(with_real_output(page.read_text()))
