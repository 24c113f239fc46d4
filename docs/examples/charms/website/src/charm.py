#!/usr/bin/env python3
"""A charm that installs a package and runs its service."""

import pathlib
import subprocess

import ops

PAGE = pathlib.Path("/var/www/html/index.html")


class Website(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        # Anywhere else the machine is somebody's own computer, as on the local cloud.
        if not any(self.charm_dir.is_relative_to(agents) for agents in ("/var/lib/plenum/machine", "/var/lib/juju")):
            self.unit.status = ops.BlockedStatus("needs a machine of its own: deploy it on lxd or manual")
            return
        framework.observe(self.on.install, self._on_install)
        framework.observe(self.on.config_changed, self._on_config_changed)
        framework.observe(self.on.start, self._on_start)
        framework.observe(self.on.stop, self._on_stop)

    def _on_install(self, _: ops.InstallEvent) -> None:
        self.unit.status = ops.MaintenanceStatus("installing nginx")
        subprocess.run(["apt-get", "-qq", "update"], check=True)
        subprocess.run(["apt-get", "-qq", "install", "--no-install-recommends", "nginx"], check=True)

    def _on_config_changed(self, _: ops.ConfigChangedEvent) -> None:
        PAGE.write_text(f"{self.config['text']}\n")

    def _on_start(self, _: ops.StartEvent) -> None:
        subprocess.run(["systemctl", "enable", "--now", "nginx"], check=True)
        self.unit.set_ports(80)
        self.unit.status = ops.ActiveStatus()

    def _on_stop(self, _: ops.StopEvent) -> None:
        subprocess.run(["systemctl", "disable", "--now", "nginx"], check=True)


if __name__ == "__main__":
    ops.main(Website)
