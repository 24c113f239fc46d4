#!/usr/bin/env python3
"""A web app that has its database's address from a relation, and the password from a secret."""

import ops

import service


class WebApp(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        for event in (
            self.on.start,
            self.on.config_changed,
            self.on.secret_changed,
            self.on["database"].relation_changed,
            self.on["database"].relation_broken,
        ):
            framework.observe(event, self._reconcile)
        framework.observe(self.on.stop, self._on_stop)

    def _reconcile(self, _: ops.EventBase) -> None:
        """Bring the server in line with the model, whatever has changed."""
        port = int(self.config["port"])
        database, binding = self.model.get_relation("database"), self.model.get_binding("database")
        if not 1024 <= port <= 65535:
            self._halt(ops.BlockedStatus("port must be from 1024 to 65535"))
        elif not (database and database.active and binding):
            self._halt(ops.BlockedStatus("needs a database"))
        elif "url" not in (offer := database.data[database.app]):
            self._halt(ops.WaitingStatus("waiting for the database"))
        else:
            host = str(binding.network.bind_address)
            service.ensure(
                "src/server.py",
                (host, port),
                GREETING=str(self.config["greeting"]),
                DATABASE=offer["url"],
                PASSWORD=self.model.get_secret(id=offer["secret"]).get_content(refresh=True)["password"],
            )
            self.unit.set_ports(port)
            self.unit.status = ops.ActiveStatus(f"http://{host}:{port}")

    def _halt(self, reason: ops.StatusBase) -> None:
        service.stop()
        self.unit.set_ports()
        self.unit.status = reason

    def _on_stop(self, _: ops.StopEvent) -> None:
        service.stop()


if __name__ == "__main__":
    ops.main(WebApp)
