"""Reading Prometheus's text format, strictly, and names that try to break out of it."""
import re
from pathlib import Path

from support.builder import SECOND

LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
# As recorded, and as the text of a label.
ODD_NAMES = {
    '/a",pod="forged': '/a",pod="forged',
    "/b\\": "/b\\",
    "/c} 1\ncgrec_forged 1": "/c} 1\\x0acgrec_forged 1",
    b"/d\xff": "/d\\xff",
    "/é {{ $value }}": "/é {{ $value }}",
}


def with_odd_names(r):
    """Each has a second of CPU time, and waits as long for the next."""
    ids = range(50, 50 + len(ODD_NAMES))
    for id, path in zip(ids, ODD_NAMES):
        r.cgroup(id, path, synthesized=True)
    r.counts("cpu-clock", dict.fromkeys(ids, SECOND))
    for id, other in zip(ids, [*ids[1:], ids[0]]):
        r.wait(id, "neighbour", SECOND, other)
    return r


class Metrics(list):
    """Of (name, labels, value). The methods take names without cgrec_."""

    def by(self, name, labels):
        pairs = [(tuple(map(found.get, labels.split())), value)
                 for each, found, value in self if each == f"cgrec_{name}"]
        assert len(pairs) == len(dict(pairs))
        return {key[0] if len(key) == 1 else key: value for key, value in pairs}

    def value(self, name):
        return self.by(name, "")[()]


def metrics(path="cgrec.prom"):
    found = Metrics()
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        if not re.match("# (HELP|TYPE) cgrec_", line):
            match = re.fullmatch(rf"(cgrec_\w+)(\{{{LABEL}(,{LABEL})*\}})? (?P<value>[\d.]+)", line)
            labels = {name: re.sub(r"\\(.)", r"\1", text)
                      for name, text in re.findall(LABEL, match[2] or "")}
            found.append((match[1], labels, float(match["value"])))
    return found
