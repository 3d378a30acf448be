"""Runs the command line as a user does."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "monitor"]


def sleep_monitor(*arguments, status=0, environment=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"} | (environment or {}),
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
