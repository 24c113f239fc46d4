"""What the charm and its workload share."""

import subprocess


def query(*words: str) -> str:
    """Return the local server's answer to a command, or "" if it is down."""
    return subprocess.run(["redis-cli", *words], capture_output=True, text=True).stdout.strip()
