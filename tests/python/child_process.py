"""Runs a script in an interpreter of its own, for tests that may hang, crash or fork."""

import subprocess
import sys
import textwrap

PATIENCE = 60


def run_script(script, *arguments):
    """Gives what it printed. It must end in time, with status 0 and nothing on standard error."""
    quiet = "ignore:This process:DeprecationWarning"  # on forking with threads
    command = [sys.executable, "-W", quiet, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout
