"""Runs programs as a user would: away from the checkout and its packages."""

import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILERS = {".c": ["cc", "-std=c99", "-pedantic-errors"], ".cpp": ["c++", "-std=c++20"]}


def attempt(*command, cwd="/", env=None):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command,
        cwd=cwd,
        env=inherited | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )


def run(*command, **where):
    done = attempt(*command, **where)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def compile_program(source, program, installed, *flags):
    found = shlex.split(run("pkg-config", "--cflags", "--libs", "parquetry", env=installed))
    run(*COMPILERS[source.suffix], source, "-o", program, *flags, *found, env=installed)
    return program
