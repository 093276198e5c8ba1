"""The `omega` command on a real pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

from harness import OMEGA, PATIENCE_SECONDS


class Terminal:
    def __init__(self, home: Path, *words: object, size: tuple[int, int] = (0, 0),
                 **environment: str) -> None:
        """The size is in lines and columns."""
        self.keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, size)
        # A session of its own, with this terminal, makes Ctrl-C a signal.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", OMEGA, *map(str, words)], stdin=screen, stdout=screen,
            stderr=screen, cwd=home,
            env={**os.environ, "HOME": str(home), "TERM": "dumb", **environment})
        os.close(screen)
        self.unread = b""

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def type(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def shows(self, text: str, seconds: float) -> bool:
        while text.encode() not in self.unread:
            more = b""
            with suppress(OSError):  # The process has ended.
                if select.select([self.keyboard], [], [], seconds)[0]:
                    more = os.read(self.keyboard, 65536)
            if not more:
                return False
            self.unread += more
        return True

    def expect(self, text: str) -> str:
        """Waits for the text, and returns what came before it."""
        if not self.shows(text, PATIENCE_SECONDS):
            raise AssertionError(f"expected {text!r}, but the terminal shows {self.unread!r}")
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode(errors="replace")
