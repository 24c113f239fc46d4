"""A service that tells the charm whenever the number of keys changes."""

import subprocess
import sys
import time

from kvcommon import query


def main() -> None:
    unit, charm_dir = sys.argv[1:]
    reported = None
    while True:
        keys = query("dbsize")
        if keys.isdigit() and keys != reported:
            dispatch = f"JUJU_DISPATCH_PATH=hooks/keys_changed {charm_dir}/dispatch"
            subprocess.run(["/usr/bin/juju-exec", "-u", unit, dispatch], check=True)
            reported = keys
        time.sleep(0.2)
