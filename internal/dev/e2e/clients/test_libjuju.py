"""The operations of python-libjuju that an orchestrator's day leaves out."""

import asyncio
import base64
import io

import pytest
import yaml
from juju.client import client
from juju.controller import Controller
from juju.errors import JujuAPIError, JujuError
from juju.model import Model
from waits import eventually, idle, until


async def test_connect_by_name(model):
    async with Controller() as controller:
        assert controller.controller_name == "local"
        assert await controller.get_cloud() == "local"
        assert (await controller.cloud()).cloud.type_ == "local"
    async with Model() as current:
        assert current.name == "default"

    unrecorded = Model()  # which the client's files do not list
    await unrecorded.connect(f"local:{model.name}")
    assert unrecorded.uuid == model.uuid
    await unrecorded.disconnect()


async def test_a_credential_is_not_needed(controller, tmp_path, monkeypatch):
    credentials = {"credentials": {"local": {"mine": {"auth-type": "userpass", "password": "unused"}}}}
    (tmp_path / "credentials.yaml").write_text(yaml.safe_dump(credentials))
    monkeypatch.setattr(controller._connector.jujudata, "path", str(tmp_path))
    model = await controller.add_model("trusting", cloud_name="local", credential_name="mine", region="anywhere")
    assert model.info.cloud_tag == "cloud-local"
    await model.disconnect()


async def test_what_is_missing_says_so(controller, model):
    with pytest.raises(JujuAPIError) as refusal:
        await controller.remove_cloud("local")
    assert refusal.value.error_code == "not implemented"
    with pytest.raises(JujuAPIError) as refusal:
        await model.connection().rpc({"type": "Backups", "version": 3, "request": "Create", "params": {}})
    assert refusal.value.error_code == "not implemented"
    with pytest.raises(JujuError, match="not found in the offline hub"):
        await model.deploy("postgresql")


async def test_model_config_and_annotations(model):
    await model.set_config({"logging-config": "<root>=DEBUG"})
    setting = (await model.get_config())["logging-config"]
    assert (setting.value, setting.source) == ("<root>=DEBUG", "model")

    await model.set_annotations({"owner": "qa", "gone": "soon"})
    await model.set_annotations({"gone": ""})
    assert await model.get_annotations() == {"owner": "qa"}


async def test_application(model, charm):
    with (charm / "metadata.yaml").open("a") as metadata:
        metadata.write("resources:\n  seed: {type: file, filename: seed.txt}\n")
    seed = charm.parent / "seed.txt"
    seed.write_text("sown")
    app = await model.deploy(charm, config={"count": 3, "loud": True}, resources={"seed": str(seed)}, trust=True)
    with pytest.raises(JujuError, match="already exists"):
        await model.deploy(charm)
    await idle(model)
    unit = app.units[0]
    assert (app.status, app.workload_version, unit.machine.agent_status) == ("active", "1", "started")
    assert await unit.get_public_address() == unit.machine.dns_name

    config = await app.get_config()
    assert (config["count"]["value"], config["loud"]["value"]) == (3, True)
    await app.reset_config(["count"])
    assert (await app.get_config())["count"]["source"] == "unset"
    assert await app.get_trusted()
    await app.set_trusted(False)
    assert not await app.get_trusted()

    ran = await unit.run('cat "$(resource-get seed)"; exit 3', block=True)
    assert (ran.results["stdout"], ran.results["return-code"]) == ("sown", 3)
    assert (await unit.run("sleep 100", timeout=0.1, block=True)).status == "failed"
    queued = (await app.run("sleep 0.1", timeout=100)).actions[0].action.tag.removeprefix("action-")
    assert (await model.get_action_output(queued))["return-code"] == 0
    with pytest.raises(ValueError, match="not found"):
        await unit.run_action("dance")

    assert list((await model.get_status(["node"])).applications) == ["node"]
    assert list((await model.get_status(["other"])).applications) == []
    await app.set_annotations({"x": "1"})
    await unit.destroy(dry_run=True)
    assert (await model.get_status()).applications["node"].units["node/0"].agent_status.life == ""

    await app.add_unit(to=unit.machine.id)
    await model.destroy_unit("node/1")
    await until(model, lambda: list(model.units) == ["node/0"])
    await model.remove_application("node")
    await until(model, lambda: not (model.applications or model.units or model.machines))
    again = await model.deploy(charm, num_units=0)
    assert await again.get_annotations() == {}


async def test_secrets(model, charm):
    app = await model.deploy(charm)
    uri = await model.add_secret("token", ["key=one"])
    await model.update_secret("token", ["key=two"])
    await model.grant_secret("token", "node")
    await idle(model)
    read = await app.units[0].run(f"secret-get {uri} key", block=True)
    assert read.results["stdout"].strip() == "two"

    (secret,) = await model.list_secrets(show_secrets=True)
    assert base64.b64decode(secret.value.data["key"]) == b"two"
    await model.revoke_secret("token", "node")
    await model.remove_secret("token")
    assert await model.list_secrets() == []


async def test_each_watcher_has_its_own_place(model, charm):
    await model.deploy(charm, num_units=0)
    for _ in range(2):
        watcher = client.AllWatcherFacade.from_connection(model.connection())
        assert [delta.entity for delta in (await watcher.Next()).deltas] == ["model", "application"]

    waiting = asyncio.create_task(watcher.Next())
    await model.get_status()  # which a waiting Next does not hold up
    await watcher.Stop()
    with pytest.raises(JujuAPIError, match="watcher was stopped"):
        await waiting


async def test_deltas_have_what_orchestrators_read(model, charm):
    await model.deploy(charm)
    await idle(model)
    watcher = client.AllWatcherFacade.from_connection(model.connection())
    deltas = {delta.entity: delta.data for delta in (await watcher.Next()).deltas}
    assert list(deltas) == ["model", "machine", "application", "unit"]
    for kind, fields in {
        "machine": ["agent-status", "instance-status"],
        "application": ["status"],
        "unit": ["agent-status", "workload-status"],
    }.items():
        for field in fields:
            assert deltas[kind][field].keys() >= {"current", "message", "since"}
    assert deltas["machine"].keys() >= {"series", "hostname", "addresses", "instance-id"}
    assert deltas["application"].keys() >= {"life", "constraints", "subordinate", "owner-tag", "min-units"}
    assert deltas["unit"].keys() >= {"machine-id", "public-address", "subordinate", "principal"}


async def test_a_late_watcher_sees_that_a_hook_ran(model, charm):
    app = await model.deploy(charm)

    async def seen():  # it is shown for some seconds, which a slow machine may miss once
        await app.refresh(path=charm)
        await until(model, lambda: app.units and app.units[0].charm_url == app.charm_url)
        await idle(model)
        watcher = client.AllWatcherFacade.from_connection(model.connection())
        units = [delta.data for delta in (await watcher.Next()).deltas if delta.entity == "unit"]
        return [unit["agent-status"]["current"] for unit in units] == ["executing", "idle"]

    await eventually(seen)


async def test_log(model, details, charm):
    log = io.StringIO()
    filters = {name: [] for name in ["include", "exclude", "include_module", "exclude_module"]}
    options = {"no_tail": False, "level": "INFO", "limit": 1000, "lines": 10, **filters}
    app = await model.deploy(charm)
    await idle(model)
    await model.connect(**details, uuid=model.uuid, debug_log_conn=log, debug_log_params=options)

    async def logged():
        await app.units[0].run("juju-log ahoy", block=True)
        return "ahoy" in log.getvalue()

    await eventually(logged)


async def test_machines_and_exposure(model, charm):
    await model.set_constraints({"cores": 1})
    assert (await model.get_constraints())["cores"] == 1
    machine = await model.add_machine(constraints={"mem": 64})
    app = await model.deploy(charm, to=machine.id, constraints="mem=128M")
    assert (await app.get_constraints())["mem"] == 128

    await app.expose({"out": {"expose-to-cidrs": ["10.0.0.0/24"]}})
    await until(model, lambda: app.exposed)
    await app.unexpose()
    await until(model, lambda: not app.exposed)
    await machine.destroy(force=True)
    assert not model.machines and not model.units


async def test_storage(model, charm):
    assert await model.list_storage() == []
    with (charm / "metadata.yaml").open("a") as metadata:
        metadata.write("storage:\n  data: {type: filesystem, multiple: {range: 1-3}}\n")
    app = await model.deploy(charm, storage={"data": {"size": 2048, "count": 1}})
    await until(model, lambda: app.units)
    unit = app.units[0]
    assert await unit.add_storage("data", size=512) == ["storage-data-1"]

    async def has(*tags):
        found = [(s["storage-tag"], s["status"].status) for s in await model.list_storage()]
        return found == [(tag, "attached") for tag in tags]

    await eventually(lambda: has("storage-data-0", "storage-data-1"))
    assert [f["info"].size for f in await model.list_storage(filesystem=True)] == [2048, 512]
    assert await model.list_storage(volume=True) == []
    assert (await model.show_storage_details("data/1"))[0]["owner-tag"] == unit.tag
    with pytest.raises(JujuAPIError, match="not supported"):
        await unit.detach_storage("data/1")
    await model.remove_storage("storage-data-1", force=True, destroy_storage=True)
    await eventually(lambda: has("storage-data-0"))


async def test_bundle(controller, model, charm):
    with (charm / "metadata.yaml").open("a") as metadata:
        metadata.write("resources:\n  seed: {type: file, filename: seed.txt}\nstorage:\n  data: {type: filesystem}\n")
    seed, bundle = charm.parent / "seed.txt", charm.parent / "bundle.yaml"
    seed.write_text("sown")
    bundle.write_text(f"""
applications:
  node:
    charm: ./charm
    num_units: 1
    to: ["0"]
    constraints: mem=1G
    options: {{greeting: "1.10", loud: yes}}
    resources: {{seed: {seed}}}
    storage: {{data: "1,2G"}}
machines:
  "0": {{annotations: {{rack: a}}}}
---
applications:
  node:
    offers: {{both: {{endpoints: [in, out]}}}}
    exposed-endpoints: {{out: {{expose-to-cidrs: [10.0.0.0/24]}}}}
""")
    await model.deploy(bundle)
    await idle(model)
    assert (await model.units["node/0"].run('cat "$(resource-get seed)"', block=True)).results["stdout"] == "sown"
    exported = await model.export_bundle()
    base, overlay = yaml.safe_load_all(exported)
    assert base["applications"]["node"]["options"] == {"greeting": "1.10", "loud": True}
    assert base["machines"]["0"]["annotations"] == {"rack": "a"}
    assert overlay["applications"] == list(yaml.safe_load_all(bundle.read_text()))[1]["applications"]

    await model.deploy(bundle)
    assert await model.export_bundle() == exported
    bundle.write_text(bundle.read_text().replace("num_units: 1", "num_units: 2"))
    await model.deploy(bundle)
    assert [unit.machine.id for unit in model.applications["node"].units] == ["0", "0"]

    guest = await controller.add_model("guest")
    bundle.write_text(f"""
applications: {{node: {{charm: ./charm}}}}
saas: {{shelf: {{url: admin/{model.name}.both}}}}
relations: [[node:in, shelf]]
""")
    await guest.deploy(bundle)
    assert [relation.key for relation in guest.relations] == ["node:in shelf:out"]
    await guest.disconnect()


async def test_change_the_password(controller, details):
    await controller.change_user_password("admin", "for a moment")
    try:
        with pytest.raises(JujuAPIError, match="invalid entity name or password"):
            await Controller().connect(**details)
        with pytest.raises(JujuError, match="the only user is admin"):
            await controller.change_user_password("bob", "anything")
        other = Controller()
        await other.connect(**details | {"password": "for a moment"})
        await other.disconnect()
    finally:
        await controller.change_user_password("admin", details["password"])
