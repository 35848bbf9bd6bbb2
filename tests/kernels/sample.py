"""Records tests/scenarios/small_host.sh in a guest, as was done once for testdata/cgrec-v1.*.

    PYTHONPATH=tests python3 -m kernels.sample results/ testdata/cgrec-v2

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


def main(results, stem):
    results = run_in_guest("6.1", "PARENT= sh -eu /scenarios/small_host.sh", results,
                           hostname="node-1")
    host = Outcome(results, "", results / "home")
    shutil.copyfile(results / "perf.data", f"{stem}.data")
    for suffix, write in (("cgroups.tsv", write_answers), ("kallsyms", write_kallsyms)):
        with open(f"{stem}.{suffix}", "w") as file:
            write(host, file)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
