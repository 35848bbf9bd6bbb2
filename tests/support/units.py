"""The systemd units of record/deploy."""
import re

from support.programs import ROOT


def unit_setting(unit, name):
    """The words of all lines that set it."""
    text = (ROOT / f"record/deploy/{unit}.service").read_text()
    return " ".join(re.findall(rf"^{name}=(.*)", text, re.M)).split()


def unit_arguments(unit, folder):
    """Those of its program, with `folder` in place of the folders that it writes to."""
    return [re.sub(r"^/var/lib/(cgrec|prometheus/node-exporter)", str(folder), word)
            for word in unit_setting(unit, "ExecStart")[1:]]
