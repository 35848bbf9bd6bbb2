"""A program in a real terminal emulator, on a tmux server of its own."""
import shlex
import tempfile

from support.programs import run
from support.recording import wait_for


class Tmux:
    """The pane's shell outlives the program, and then prints its status and the tty's settings."""

    def __init__(self, *words, columns=120, lines=30):
        self.folder = tempfile.TemporaryDirectory()
        program = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "-", *map(str, words)])
        self.call("new-session", "-d", "-x", columns, "-y", lines, "sh", "-c",
                  f'trap : INT; before=$(stty -g); echo before; {program}; echo "status $?"; '
                  '[ "$before" = "$(stty -g)" ] && echo restored; echo end; read -r _')

    def call(self, *words):
        return run("tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder.name}/socket",
                   *words).stdout

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """A hang-up would also hit LeakSanitizer's helper, and leave the program spinning."""
        try:
            if not failure and "\nend" not in self.screen():
                self.press("C-c")
                self.until("\nend")
        finally:
            self.call("kill-server")
            self.folder.cleanup()

    def press(self, *keys):
        self.call("send-keys", *keys)

    def resize(self, columns, lines):
        self.call("resize-window", "-x", columns, "-y", lines)

    def screen(self, *options):
        return self.call("capture-pane", "-p", *options)

    def until(self, condition):
        """The screen, once it has this text, or once this function likes its lines."""
        def ready():
            text = self.screen()
            holds = condition in text if isinstance(condition, str) else condition(text.split("\n"))
            return holds and text

        try:
            return wait_for(ready, seconds=30)
        except AssertionError:
            raise AssertionError(f"the screen stays like this:\n{self.screen()}") from None
