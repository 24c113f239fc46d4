#!/usr/bin/env python3
"""A charm that shows in its status what a kettle has poured. It has no dependencies, so it installs at once."""

import subprocess

from charms.kettle.v0.water import poured

if drink := poured("water"):
    subprocess.run(["status-set", "active", f"full of {drink}"], check=True)
else:
    subprocess.run(["status-set", "waiting", "empty"], check=True)
