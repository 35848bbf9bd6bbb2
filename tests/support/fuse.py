"""A FUSE file system of one program, in a mount namespace of its own. It can be made to hang."""
import errno
import os
import select
import struct
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, INIT, INTERRUPT, BATCH_FORGET = (
    1, 2, 3, 14, 15, 17, 18, 26, 36, 42)
ROOT_NODE, FILE_NODE = 1, 2
KEEP_CACHE = 2


class Server(threading.Thread):
    """It leaves unanswered what processes ask whose comm starts with `hangs_for`."""

    def __init__(self, contents, time_ns, fd, holder):
        super().__init__()
        self.contents, self.time_ns, self.fd = contents, time_ns, fd
        self.hangs_for, self.nr_hung, self.is_over = None, 0, False
        self.file = Path("mount/server").resolve()
        self.enter = ["nsenter", "--mount", "--target", holder, "--wd"]

    def attributes(self, node):
        seconds, rest = divmod(self.time_ns, 10**9)
        mode = 0o40755 if node == ROOT_NODE else 0o100755
        return struct.pack("6Q10I", node, len(self.contents), 0, *[seconds] * 3, *[rest] * 3, mode,
                           1, 0, 0, 0, 0, 0)

    def answer(self, operation, node, body):
        """None for what is not implemented."""
        if operation == INIT:
            return struct.pack("4I2HI40x", 7, 31, 1 << 17, 0, 0, 0, 4096)
        if operation == LOOKUP:
            return struct.pack("Q32x", FILE_NODE) + self.attributes(FILE_NODE)
        if operation == GETATTR:
            return bytes(16) + self.attributes(node)
        if operation == READ:
            offset, size = struct.unpack_from("8xQI", body)
            return self.contents[offset:offset + size]
        return {OPEN: struct.pack("QII", 0, KEEP_CACHE, 0), STATFS: bytes(80),
                RELEASE: b""}.get(operation)

    def is_hung(self, pid):
        try:
            return self.hangs_for and Path(f"/proc/{pid}/comm").read_text().startswith(
                self.hangs_for)
        except OSError:
            return False

    def serve(self, request):
        operation, unique, node, pid = struct.unpack_from("4xIQQ8xI", request)
        if operation in (FORGET, BATCH_FORGET, INTERRUPT):
            return
        if self.is_hung(pid):
            self.nr_hung += 1
            return
        body = self.answer(operation, node, request[40:])
        os.write(self.fd, struct.pack("IiQ", 16 + len(body or b""),
                                      -errno.ENOSYS if body is None else 0, unique) + (body or b""))

    def run(self):
        while not self.is_over:
            try:
                if select.select([self.fd], [], [], 0.02)[0]:
                    self.serve(os.read(self.fd, 1 << 17))
            except (FileNotFoundError, BlockingIOError):  # the request was given up
                continue


@contextmanager
def serving(program, time_ns=0):
    """Closing the device at the end frees all who still wait."""
    Path("mount").mkdir()
    fd = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
    script = (f"mount -i -t fuse -o fd={fd},rootmode=40000,user_id=0,group_id=0 test mount; "
              "echo; read end")
    with subprocess.Popen(["unshare", "--mount", "bash", "-ec", script], pass_fds=[fd],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "cannot mount a FUSE file system"
        server = Server(Path(program).read_bytes(), time_ns, fd, holder.pid)
        server.start()
        try:
            yield server
        finally:
            server.is_over = True
            server.join()
            os.close(fd)
