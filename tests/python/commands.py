"""Runs the `parquetry` command as a user does."""

import contextlib
import csv
import io
import json
import os
import pty
import subprocess
import sys

COMMAND = [sys.executable, "-m", "parquetry"]
AWKWARD = 'a,"b"\\\r\n\t\x1b[2J\x7f\x9b\u202eé😀'


def command(*arguments):
    return [*COMMAND, *map(str, arguments)]


def run(*arguments, status=0):
    """Its standard output and standard error."""
    done = subprocess.run(
        command(*arguments), stdin=subprocess.DEVNULL, capture_output=True, timeout=120
    )
    assert done.returncode == status, (done.stdout[-2000:], done.stderr)
    assert status or not done.stderr, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def cat(*arguments):
    return run("cat", *arguments)[0]


def objects(*arguments, status=0):
    return [
        json.loads(line) for line in run(*arguments, "-f", "json", status=status)[0].splitlines()
    ]


def records(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


class Terminal:
    """A pseudo-terminal, whose `device` is for a command to write to."""

    def __init__(self):
        self.screen, self.device = pty.openpty()

    def read_until(self, text):
        shown = b""
        while text not in shown:
            shown += os.read(self.screen, 4096)
        return shown

    def rest(self):
        """What has been written to it, and not yet read."""
        os.write(self.device, b"<END>")
        return self.read_until(b"<END>").removesuffix(b"<END>").decode()


@contextlib.contextmanager
def terminal():
    opened = Terminal()
    try:
        yield opened
    finally:
        os.close(opened.screen)
        os.close(opened.device)
