"""Records a scenario in a guest, as was done once for each testdata/cgrec-v*.data.

    PYTHONPATH=tests python3 -m kernels.sample small_host results/ testdata/cgrec-v2

A sample that was released stays as it is: it proves that its format can still be read.

STEM.data         the recording
STEM.kallsyms     the part of the guest's symbols that it needs, for `load --kallsyms`
STEM.cgroups.tsv  samples and periods by `perf report`; usage and throttling by cpu.stat
"""
import csv
import shutil
import sys
from collections import Counter

from kernels.guest import run_in_guest
from support.programs import load
from support.scenarios import Outcome

CPU_STAT = ["usage_usec", "throttled_usec"]
# Each scenario's parent cgroup and packages.
SCENARIOS = {"small_host": ("", []), "all_notes": ("/node", ["python3"])}


def write_answers(host, file):
    ids = {"/": 1, **dict(map(str.split, host.text("ids").splitlines()))}
    stat = {(path, key): value
            for path, key, value in map(str.split, host.text("cpu.stat").splitlines())}
    table = csv.writer(file, delimiter="\t", lineterminator="\n")
    table.writerow(["event_index", "cgroup_id", "path", "samples", "period_sum", *CPU_STAT])
    report = host.perf_report("--no-children", "-F", "sample,period,cgroup")
    for index, rows in enumerate(report.values()):
        samples, periods = Counter(), Counter()
        for count, period, path in rows:
            samples[path] += int(count)
            periods[path] += int(period)
        for path, count in samples.most_common():
            table.writerow([index, ids[path], path, count, periods[path],
                            *(stat.get((path, key)) if index == 0 else None for key in CPU_STAT)])


def write_kallsyms(host, file):
    """Each symbol that is hit, and the next one, which says where it ends."""
    db = load("--kallsyms", host.folder / "kallsyms", host.folder / "perf.data",
              db=host.folder / "perf.db")
    needed = {"_text", "_stext", "_etext", *db.column("SELECT symbol FROM stack_frames")}
    lines = sorted(host.text("kallsyms").splitlines(keepends=True), key=lambda line: line[:16])
    hit = {line[:16] for line in lines if line.split()[2] in needed}
    file.writelines(line for before, line in zip(["", *lines], lines)
                    if line[:16] in hit or before[:16] in hit)


def main(scenario, results, stem):
    parent, packages = SCENARIOS[scenario]
    script = f"mkdir -p $CGROUPS{parent}; PARENT={parent} sh -eu /scenarios/{scenario}.sh"
    results = run_in_guest("6.1", script, results, hostname="node-1", packages=packages)
    host = Outcome(results, parent, results / "home")
    shutil.copyfile(results / "perf.data", f"{stem}.data")
    for suffix, write in (("cgroups.tsv", write_answers), ("kallsyms", write_kallsyms)):
        with open(f"{stem}.{suffix}", "w") as file:
            write(host, file)


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in SCENARIOS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
