"""The builder is the measure of other tests, so perf must read in its files what was put there."""
import pytest

from support.builder import (KERNEL_TEXT, MS, START, Field, PerfData, Read, Recording, Tracepoint,
                             Type)
from support.programs import run

pytestmark = pytest.mark.usefixtures("home")


def perf_script(path, fields, *options):
    result = run("perf", "script", "-i", path, "--ns", "-F", fields, *options)
    return [line.split() for line in result.stdout.splitlines() if line]


@pytest.mark.parametrize("machine, form, compress", [
    ({}, "file", None), ({}, "pipe", None), ({}, "directory", None),
    ({}, "file", Type.COMPRESSED), ({}, "directory", Type.COMPRESSED),
    ({"big_endian": True}, "file", None), ({"big_endian": True, "long_size": 4}, "file", None),
    ({"attr_size": 64}, "file", None)])
def test_perf_reads_each_form(machine, form, compress):
    r = Recording(**machine)
    r.event()
    faults = r.event("page-faults")
    r.comm(100, "shell", synthesized=True)
    r.mmap(100, 0x1000, 0x1000, "/bin/shell", synthesized=True)
    r.kernel_map(synthesized=True)
    r.fork(101, 100, at=1)
    r.sample(pid=101, cpu=3, period=5, at=MS)
    r.sample(faults, period=7, stack=[KERNEL_TEXT + 8, 0x1004], at=2 * MS)
    r.counts("cpu-clock", {1: 5})
    path = r.write("perf.data", form, compress=compress, chunk=50)

    assert perf_script(path, "comm,tid,cpu,time,period,event,ip,dso", "-G") == [
        ["shell", "101", "[003]", "1000.001000000:", "5", "cpu-clock:", "1000", "(/bin/shell)"],
        ["shell", "100", "[000]", "1000.002000000:", "7", "page-faults:", "ffffffff81000008",
         "([kernel.kallsyms])"]]


@pytest.mark.parametrize("big_endian", [False, True])
def test_perf_finds_the_last_fields_behind_all_others(big_endian):
    p = PerfData(big_endian=big_endian)
    p.event(fields=sum(Field.__members__.values()) - Field.WEIGHT, regs_user=0b101, regs_intr=0b11,
            read_format=Read.ID | Read.ENABLED | Read.LOST, branch_type=1 << 17 | 1 << 3)
    p.cgroup(7, "/web")
    p.sample(time=START, period=9, raw=b"abcde", branch_stack=2, regs_user=[1, 2], cgroup=7,
             stack_user=bytes(16), regs_intr=[3, 4], phys_addr=0xABC, data_page_size=4096,
             code_page_size=2 << 20, aux=b"12345678")

    assert perf_script(p.write(), "period,phys_addr,data_page_size,code_page_size") == [
        ["9", "abc", "4K", "2M"]]


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_perf_decodes_a_tracepoint(form):
    tracepoint = Tracepoint("test:probe", 7, "short delta", "__data_loc char[] path")
    tracepoint.format = tracepoint.format.replace('""', '"%hd %s", REC->delta, __get_str(path)')
    p = PerfData()
    p.sample(p.event(tracepoint), raw={"delta": -2, "path": "/web"})

    assert perf_script(p.write("perf.data", form), "event,trace", "-G")[0][:3] == [
        "test:probe:", "-2", "/web"]
