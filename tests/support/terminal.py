"""A program on a pseudo-terminal."""
import fcntl
import os
import select
import struct
import subprocess
import termios
from pathlib import Path

from support.recording import wait_for


class Terminal:
    def __init__(self, *words, columns=80, lines=50, **environment):
        self.fd, other = os.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.process = subprocess.Popen(
            [str(word) for word in words], stdin=other, stdout=other, stderr=other,
            env={**os.environ, "TERM": "xterm", **environment}, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(other)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def type(self, text):
        os.write(self.fd, text.encode())

    def _read(self):
        assert select.select([self.fd], [], [], 60)[0], self.unread
        try:
            more = os.read(self.fd, 65536)
        except OSError:  # the program has ended
            return False
        self.unread += more
        return bool(more)

    def until(self, text):
        """What was printed before the next `text`."""
        while text.encode() not in self.unread:
            assert self._read(), self.unread
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def until_prompt(self, text):
        """libedit prompts before it takes the terminal over, and a ^D in between is lost."""
        before = self.until(text)
        wait_for(lambda: not termios.tcgetattr(self.fd)[3] & termios.ICANON)
        return before

    def until_asleep(self):
        """libedit does not notice a ^C that comes between its output and its next read."""
        stat = Path(f"/proc/{self.process.pid}/stat")
        wait_for(lambda: stat.read_text().rpartition(") ")[2].startswith("S"))

    def rest(self):
        while self._read():
            pass
        assert self.process.wait() == 0, self.unread
        return self.unread.decode().replace("\r\n", "\n")
