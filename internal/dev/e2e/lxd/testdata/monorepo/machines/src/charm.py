#!/usr/bin/env python3
"""Runs Redis as its own user, on storage at a fixed location."""

import logging
import shutil
import subprocess
from pathlib import Path

import ops
from kvcommon import query

DATA = Path("/var/lib/kvstore/data")
SERVICES = ("kvstore", "kvstore-observer")

logger = logging.getLogger(__name__)


def run(*words: str) -> None:
    subprocess.run(words, check=True)


def write_service(name: str, *lines: str) -> None:
    text = "\n".join(["[Service]", *lines, "[Install]", "WantedBy=multi-user.target", ""])
    Path(f"/etc/systemd/system/{name}.service").write_text(text)


class KeysChangedEvent(ops.EventBase):
    """Sent by the observer, through juju-exec."""


class Events(ops.CharmEvents):
    keys_changed = ops.EventSource(KeysChangedEvent)


class KVStore(ops.CharmBase):
    on = Events()

    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        framework.observe(self.on.data_storage_attached, self.storage_attached)
        framework.observe(self.on.install, self.install)
        framework.observe(self.on.start, self.start)
        framework.observe(self.on.keys_changed, self.keys_changed)
        framework.observe(self.on.cluster_relation_departed, self.departed)
        framework.observe(self.on.data_storage_detaching, self.storage_detaching)
        framework.observe(self.on.stop, self.stop)

    @property
    def own_data(self) -> ops.RelationDataContent:
        return self.model.get_relation("cluster").data[self.unit]

    def storage_attached(self, event: ops.StorageAttachedEvent) -> None:
        if event.storage.location != DATA:
            raise RuntimeError(f"the storage is at {event.storage.location}")

    def install(self, _: ops.InstallEvent) -> None:
        Path("/etc/systemd/system/redis-server.service").symlink_to("/dev/null")  # the package's own service
        run("apt-get", "-qq", "update")
        run("apt-get", "-qq", "install", "--no-install-recommends", "redis-server")
        shutil.chown(DATA, "redis", "redis")
        charm = self.charm_dir
        write_service("kvstore", "User=redis", f"ExecStart=/usr/bin/redis-server {charm}/etc/server.conf")
        write_service("kvstore-observer", f"ExecStart={charm}/venv/bin/kv-observer {self.unit.name} {charm}")

    def start(self, _: ops.StartEvent) -> None:
        run("systemctl", "enable", "--quiet", "--now", *SERVICES)

    def keys_changed(self, _: KeysChangedEvent) -> None:
        self.own_data["keys"] = query("dbsize")
        self.unit.status = ops.ActiveStatus(f"{self.own_data['keys']} keys")

    def departed(self, event: ops.RelationDepartedEvent) -> None:
        if event.departing_unit == self.unit:
            self.own_data["departing"] = "yes"

    def storage_detaching(self, _: ops.StorageDetachingEvent) -> None:
        run("systemctl", "disable", "--quiet", "--now", *SERVICES)

    def stop(self, _: ops.StopEvent) -> None:
        logger.info("%s stops with departing=%s", self.unit.name, self.own_data.get("departing", "no"))


if __name__ == "__main__":
    ops.main(KVStore)
