#!/usr/bin/env python3
"""A subordinate that watches a port of its principal."""

import socket

import ops


class Monitor(ops.CharmBase):
    _stored = ops.StoredState()

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self._stored.set_default(host="", misses=0)
        framework.observe(self.on["host"].relation_joined, self._on_host_joined)
        framework.observe(self.on.update_status, self._on_update_status)

    def _on_host_joined(self, event: ops.RelationJoinedEvent) -> None:
        if self._check(event.unit.name):
            self._stored.host = event.unit.name
        else:
            event.defer()  # ops tries again before each later hook

    def _on_update_status(self, _: ops.UpdateStatusEvent) -> None:
        if self._stored.host:
            self._check(self._stored.host)

    def _check(self, host: str) -> bool:
        """Report whether the port is open. A subordinate has the address of its principal."""
        binding = self.model.get_binding("host")
        assert binding
        try:
            socket.create_connection((str(binding.network.bind_address), int(self.config["port"])), 5).close()
        except OSError:
            self._stored.misses += 1
            self.unit.status = ops.WaitingStatus(f"{host} is down; misses: {self._stored.misses}")
            return False
        self.unit.status = ops.ActiveStatus(f"{host} is up; misses: {self._stored.misses}")
        return True


if __name__ == "__main__":
    ops.main(Monitor)
