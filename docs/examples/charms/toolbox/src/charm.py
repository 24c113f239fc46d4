#!/usr/bin/env python3
"""Calls every hook tool, through ops wherever ops has a way to."""

import subprocess

import ops
from ops import hookcmds


def tool(*argv: str) -> str:
    """Run one of the tools that ops has no function for."""
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout.removesuffix("\n")


class Toolbox(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        framework.observe(self.on.config_changed, self._on_config_changed)
        framework.observe(self.on.collect_metrics, self._on_collect_metrics)
        framework.observe(self.on["tour"].action, self._on_tour)

    def _on_config_changed(self, _: ops.ConfigChangedEvent) -> None:
        if self.config["reboot"]:
            self.unit.reboot()

    def _on_collect_metrics(self, _: ops.EventBase) -> None:
        tool("add-metric", "answer=42")

    def _on_tour(self, event: ops.ActionEvent) -> None:
        partner = self.model.get_relation("partner")
        if not (partner and self.unit.is_leader()):
            event.fail("the tour needs a leader with a partner")
            return
        word = event.params["word"]
        self._unit(word)
        self._network()
        self._relation(partner, word)
        self._secrets(partner, word)
        self._storage()
        event.log("the tools agree")
        event.set_results({"notes": self.model.resources.fetch("notes").read_text(), "cloud": self._cloud()})

    def _unit(self, word: str) -> None:
        self.unit.status = self.app.status = ops.ActiveStatus(word)
        assert hookcmds.status_get().message == word
        self.unit.set_workload_version("1.0")
        assert self.app.planned_units() >= 1

        hookcmds.state_set({"kept": word, "dropped": word})
        hookcmds.state_delete("dropped")
        assert hookcmds.state_get(None) == {"kept": word}

        tool("leader-set", f"word={word}")
        assert tool("leader-get", "word") == word

    def _network(self) -> None:
        assert hookcmds.network_get("partner").ingress_addresses == [tool("unit-get", "private-address")]
        self.unit.set_ports(9000, 9001)
        self.unit.close_port("tcp", 9001)
        assert self.unit.opened_ports() == {ops.Port("tcp", 9000)}

    def _relation(self, partner: ops.Relation, word: str) -> None:
        assert partner.remote_model.uuid == self.model.uuid
        assert all("private-address" in partner.data[unit] for unit in partner.units)
        partner.data[self.unit]["word"] = word
        assert hookcmds.relation_get(partner.id, unit=self.unit.name, key="word") == word

    def _secrets(self, partner: ops.Relation, word: str) -> None:
        secret = self.unit.add_secret({"word": "none yet"}, label="tour")
        secret.set_content({"word": word})
        assert self.model.get_secret(label="tour").peek_content() == {"word": word}
        assert secret.get_info().label == "tour"
        assert len(hookcmds.secret_ids()) == 1
        secret.grant(partner)
        secret.revoke(partner)
        secret.remove_all_revisions()

    def _storage(self) -> None:
        assert all(storage.location.is_dir() for storage in self.model.storages["scratch"])
        self.model.storages.request("scratch")

    def _cloud(self) -> str:
        try:
            return self.model.get_cloud_spec().type
        except ops.ModelError as error:
            return str(error).strip()


if __name__ == "__main__":
    ops.main(Toolbox)
