#!/usr/bin/env python3
"""Calls every hook tool, through ops wherever ops has a way to. It runs on ops 1.5 and later."""

import json
import subprocess
from typing import Any

from ops.charm import ActionEvent, CharmBase, StorageAttachedEvent
from ops.framework import EventBase, Framework
from ops.main import main
from ops.model import ActiveStatus, Model, ModelError, Relation

# ops 1.5 knows nothing of secrets, ports, reboots, clouds or other models.
OLD_OPS = not hasattr(Model, "get_secret")


def tool(*argv: str) -> str:
    """Run one of the tools that ops has no function for."""
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout.removesuffix("\n")


def ask(*argv: str) -> Any:
    """Run a tool, and decode its answer."""
    return json.loads(tool(*argv, "--format=json"))


class Toolbox(CharmBase):
    def __init__(self, framework: Framework) -> None:
        super().__init__(framework)
        framework.observe(self.on["scratch"].storage_attached, self._on_storage_attached)
        framework.observe(self.on.config_changed, self._on_config_changed)
        framework.observe(self.on.collect_metrics, self._on_collect_metrics)
        framework.observe(self.on["tour"].action, self._on_tour)

    def _on_storage_attached(self, event: StorageAttachedEvent) -> None:
        assert event.storage.location.is_dir()

    def _on_config_changed(self, _: EventBase) -> None:
        if not self.config["reboot"]:
            return
        if OLD_OPS:
            tool("juju-reboot")
        else:
            self.unit.reboot()

    def _on_collect_metrics(self, _: EventBase) -> None:
        tool("add-metric", "answer=42")

    def _on_tour(self, event: ActionEvent) -> None:
        partner = self.model.get_relation("partner")
        if not (partner and self.unit.is_leader()):
            event.fail("the tour needs a leader with a partner")
            return
        word = event.params["word"]
        self._unit(word)
        self._relation(partner, word)
        self._storage()
        if OLD_OPS:
            self._without_ops(partner, word)
        else:
            self._ports()
            self._secrets(partner, word)
            assert partner.remote_model.uuid == self.model.uuid
        event.log("the tools agree")
        event.set_results({"notes": self.model.resources.fetch("notes").read_text(), "cloud": self._cloud()})

    def _unit(self, word: str) -> None:
        self.unit.status = self.app.status = ActiveStatus(word)
        assert ask("status-get", "--include-data")["message"] == word
        self.unit.set_workload_version("1.0")
        assert self.app.planned_units() >= 1

        tool("state-set", f"kept={word}", f"dropped={word}")
        tool("state-delete", "dropped")
        assert ask("state-get") == {"kept": word}

        tool("leader-set", f"word={word}")
        assert tool("leader-get", "word") == word

    def _ports(self) -> None:
        self.unit.set_ports(9000, 9001)
        self.unit.close_port("tcp", 9001)
        assert [opened.port for opened in self.unit.opened_ports()] == [9000]

    def _relation(self, partner: Relation, word: str) -> None:
        binding = self.model.get_binding(partner)
        assert binding and str(binding.network.ingress_address) == tool("unit-get", "private-address")
        assert all("private-address" in partner.data[unit] for unit in partner.units)
        partner.data[self.unit]["word"] = word
        assert ask("relation-get", "-r", str(partner.id), "word", self.unit.name) == word

    def _secrets(self, partner: Relation, word: str) -> None:
        secret = self.unit.add_secret({"word": "none yet"}, label="tour")
        secret.set_content({"word": word})
        assert self.model.get_secret(label="tour").peek_content() == {"word": word}
        assert secret.get_info().label == "tour"
        assert len(ask("secret-ids")) == 1
        secret.grant(partner)
        secret.revoke(partner)
        secret.remove_all_revisions()

    def _without_ops(self, partner: Relation, word: str) -> None:
        relation = f"--relation={partner.id}"
        assert ask("relation-model-get", relation) == {"uuid": self.model.uuid}

        tool("open-port", "9000")
        tool("open-port", "9001")
        tool("close-port", "9001")
        assert ask("opened-ports") == ["9000/tcp"]

        uri = tool("secret-add", "--owner=unit", "--label=tour", "word=none yet")
        tool("secret-set", uri, f"word={word}")
        assert ask("secret-get", "--label=tour", "--peek") == {"word": word}
        assert list(ask("secret-info-get", uri)) == ask("secret-ids")
        tool("secret-grant", uri, relation)
        tool("secret-revoke", uri, relation)
        tool("secret-remove", uri)

    def _storage(self) -> None:
        assert all(storage.location.is_dir() for storage in self.model.storages["scratch"])
        self.model.storages.request("scratch")

    def _cloud(self) -> str:
        if OLD_OPS:
            return subprocess.run(["credential-get"], check=False, capture_output=True, text=True).stderr
        try:
            return self.model.get_cloud_spec().type
        except ModelError as error:
            return str(error).strip()


if __name__ == "__main__":
    main(Toolbox)
