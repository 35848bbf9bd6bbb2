"""Checks the includes against the layout: they point down, and no modules form a circle.

A module is a .c file with its header. docs/architecture.md explains the layers.
"""
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the top down. A folder may include its own files and those of any lower layer; folders in
# one layer do not know each other. A subfolder belongs to the longest name that it starts with.
LIBRARY = [
    ["record/lib/unwind"],
    ["record/lib/elf", "record/lib/cgroup", "record/lib/jit"],
    ["record/lib/procfs"],
    ["record/lib/perfdata"],
    ["record/lib/base"],
]
RECORDER = [
    ["record"],
    ["record/loop"],
    ["record/meters"],
    ["record/stacks"],
    ["record/collect"],
    ["record/sideband"],
    ["record/session"],
    ["record/events"],
    ["bpf"],
    *LIBRARY,
]
ANALYZER = [
    ["analyze"],
    ["analyze/commands"],
    ["analyze/export"],
    ["analyze/render"],
    ["analyze/query"],
    ["analyze/ingest"],
    ["analyze/cgroups", "analyze/symbols"],
    ["analyze/store"],
    *LIBRARY,
]
FOLDERS = {folder for layer in RECORDER + ANALYZER for folder in layer}


def folder_of(file: Path) -> str | None:
    """None for a folder that the layout lacks."""
    for parent in file.parents:
        if str(parent) in FOLDERS and (len(parent.parts) > 1 or parent == file.parent):
            return str(parent)
    return None


def may_include(user: str | None, used: str | None) -> bool:
    for layers in RECORDER, ANALYZER:
        depths: dict[str | None, int] = {
            folder: depth for depth, layer in enumerate(layers) for folder in layer}
        if user in depths and used in depths and (user == used or depths[user] < depths[used]):
            return True
    return False


def includes_of(file: Path) -> Iterator[Path]:
    for name in re.findall(r'^\s*#\s*include "(.+)"', file.read_text(), re.MULTILINE):
        places = [file.parent / name, Path(name), Path("record/lib", name)]
        found = [place for place in places if place.exists()]
        if found:
            yield found[0].resolve().relative_to(Path.cwd())


def module_of(file: Path) -> str:
    return str(file.with_suffix(""))


def faults() -> Iterator[str]:
    uses: dict[str, set[str]] = {}
    for top in "record", "analyze", "bpf":
        for file in sorted(Path(top).rglob("*.[ch]")):
            if not folder_of(file):
                yield f"{file}: its folder is not in the layout of .mk/layout.py"
                continue
            for header in includes_of(file):
                if not may_include(folder_of(file), folder_of(header)):
                    yield f"{file}: includes {header}, which is not in a lower layer"
                if module_of(header) != module_of(file):
                    uses.setdefault(module_of(file), set()).add(module_of(header))
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield "these modules include each other in a circle: " + " > ".join(error.args[1][::-1])


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
