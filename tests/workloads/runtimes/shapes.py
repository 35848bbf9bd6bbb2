"""Python code of known shape: shapes.py SECONDS PART...

All parts run in turn, each for that much CPU time. Meanwhile the threads are called "measured".
It must run on Python 3.8.
"""
import asyncio
import ctypes
import os
import sys
import threading
import time

SECONDS = float(sys.argv[1])


def spin(count=2000):
    secret = os.environ.get("SECRET", "")
    total = len(secret)
    for number in range(count):
        total += number * number
    return total


class Ledger:
    def __init__(self):
        self.total = spin()

    def règlement(self):
        return spin()


def calls():
    Ledger().règlement()


def produce():
    for _ in range(5):
        yield spin()


def relay():
    yield from produce()


def generators():
    return sum(relay())


async def fetch():
    for _ in range(10):
        spin(20000)
        await asyncio.sleep(0)


async def handle():
    await fetch()


async def serve():
    await asyncio.gather(handle(), handle())


def coroutines():
    asyncio.run(serve())


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    return spin() and 0


def callbacks():
    ctypes.CDLL(None).qsort((ctypes.c_int * 20)(), 20, 4, compare)


def descend(depth):
    return descend(depth - 1) if depth else spin(50000)


def recursion():
    descend(40)


def in_thread():
    spin(200000)


def threads():
    workers = [threading.Thread(target=in_thread, name="measured") for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def in_child():
    spin(400000)
    os._exit(0)


def forks():
    os.waitpid(os.fork() or in_child(), 0)


def via_0(function):
    function()


def via_1(function):
    function()


SERIALS = iter(range(10000, 10**9))


def churn():
    """Each round's code objects and their names take the addresses of those before."""
    serial = next(SERIALS)
    names = {"spin": spin}
    source = f"def outer_{serial}(): inner_{serial}()\ndef inner_{serial}(): spin(10000)"
    exec(compile(source, f"<made {serial}>", "exec"), names)
    (via_0, via_1)[serial % 2](names[f"outer_{serial}"])
    names.clear()


def short_nap():
    time.sleep(0.0003)


def long_nap():
    time.sleep(0.06)


def naps():
    for _ in range(50):
        short_nap()
    long_nap()


def cpu_time():
    return sum(os.times()[:4])


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def repeat(part):
    clock = time.monotonic if part is naps else cpu_time
    end = clock() + SECONDS
    while clock() < end:
        part()


name_thread("measured")
for part_name in sys.argv[2:]:
    repeat(globals()[part_name])
name_thread("ending")
