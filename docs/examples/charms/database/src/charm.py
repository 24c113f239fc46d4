#!/usr/bin/env python3
"""A database whose units all hold the data, and whose leader takes the clients."""

import contextlib
import pathlib
import secrets
import sqlite3

import ops

import service

PORT = 7070
SECRET_LABEL = "password"


class Database(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        for event in (
            self.on.start,
            self.on.config_changed,
            self.on.leader_elected,
            self.on.secret_changed,
            self.on["replicas"].relation_changed,
            self.on["replicas"].relation_departed,
            self.on["counters"].relation_created,
        ):
            framework.observe(event, self._reconcile)
        framework.observe(self.on.stop, self._on_stop)
        framework.observe(self.on.secret_remove, self._on_secret_remove)
        framework.observe(self.on["backup"].action, self._on_backup)
        framework.observe(self.on["rotate-password"].action, self._on_rotate_password)
        framework.observe(self.on.collect_unit_status, self._on_collect_status)

    @property
    def _data(self) -> pathlib.Path:
        return self.model.storages["data"][0].location / "counters.db"

    def _reconcile(self, _: ops.EventBase) -> None:
        """Bring the server and the relations in line with the model, whatever has changed."""
        replicas, secret = self.model.get_relation("replicas"), self._secret()
        binding = self.model.get_binding("counters")
        if not (replicas and secret and binding and self.model.storages["data"]):
            return
        host = str(binding.network.bind_address)
        service.ensure(
            "src/server.py",
            (host, PORT),
            DATA=str(self._data),
            PASSWORD=secret.get_content(refresh=True)["password"],
            PEERS=" ".join(sorted(replicas.data[unit].get("url", "") for unit in replicas.units)),
        )
        self.unit.set_ports(PORT)
        url = replicas.data[self.unit]["url"] = f"http://{host}:{PORT}"

        if self.unit.is_leader():
            for client in self.model.relations["counters"]:
                secret.grant(client)
                client.data[self.app].update(url=url, secret=secret.get_info().id)

    def _secret(self) -> ops.Secret | None:
        """Return the application's password. The first leader makes it."""
        try:
            return self.model.get_secret(label=SECRET_LABEL)
        except ops.SecretNotFoundError:
            if not self.unit.is_leader():
                return None
            return self.app.add_secret({"password": secrets.token_urlsafe()}, label=SECRET_LABEL)

    def _on_stop(self, _: ops.StopEvent) -> None:
        service.stop()

    def _on_secret_remove(self, event: ops.SecretRemoveEvent) -> None:
        event.remove_revision()

    def _on_backup(self, event: ops.ActionEvent) -> None:
        copy = self._data.with_name(f"{event.params['name']}.backup")
        event.log(f"copying to {copy.name}")
        copy.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(self._data)) as db:
            db.execute("VACUUM INTO ?", [str(copy)])
            (total,) = db.execute("SELECT coalesce(sum(n), 0) FROM counters").fetchone()
        event.set_results({"path": str(copy), "total": total})

    def _on_rotate_password(self, event: ops.ActionEvent) -> None:
        if not self.unit.is_leader():
            event.fail("only the leader can change the password")
            return
        self.model.get_secret(label=SECRET_LABEL).set_content({"password": secrets.token_urlsafe()})
        self._reconcile(event)

    def _on_collect_status(self, event: ops.CollectStatusEvent) -> None:
        if not self.unit.opened_ports():
            event.add_status(ops.WaitingStatus("waiting for the password"))
        event.add_status(ops.ActiveStatus("primary" if self.unit.is_leader() else "replica"))


if __name__ == "__main__":
    ops.main(Database)
