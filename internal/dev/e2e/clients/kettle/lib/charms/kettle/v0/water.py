"""Reads what a kettle has poured."""

import subprocess

LIBID = "0123456789abcdef0123456789abcdef"
LIBAPI = 0
LIBPATCH = 1


def _tool(*args: str) -> str:
    return subprocess.check_output(args, text=True).strip()


def poured(endpoint: str) -> str:
    """Return the drink of the first kettle that is related to an endpoint, or "" if there is none."""
    for relation in _tool("relation-ids", endpoint).split():
        for unit in _tool("relation-list", "-r", relation).split():
            return _tool("relation-get", "-r", relation, "drink", unit)
    return ""
