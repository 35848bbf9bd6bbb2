"""Threads that sleep for good, in a parent and its forked child. Prints the child's pid."""
import os
import threading
import time

never = threading.Lock()
never.acquire()


def in_first_thread():
    never.acquire()


def in_second_thread():
    never.acquire()


def in_child():
    os.read(parent_is_alive, 1)
    os._exit(0)


def in_parent():
    time.sleep(600)


parent_is_alive, _ = os.pipe()
child = os.fork()
if not child:
    os.close(_)
    in_child()
for function in in_first_thread, in_second_thread:
    threading.Thread(target=function).start()
print(child, flush=True)
in_parent()
