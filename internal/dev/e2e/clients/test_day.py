"""An orchestrator's whole day on python-libjuju, with the controllers "local" and "far" and two hosts to enrol."""

import asyncio
import json
import ssl
import subprocess
from unittest import mock

import pytest
import websockets
from juju.client import client
from juju.errors import JujuAPIError, JujuError
from waits import eventually, hears, idle, until

BUNDLE = """
applications:
  front: {charm: ./charm, num_units: 1, to: ["0"], trust: true, expose: true}
  back: {charm: ./charm, num_units: 1, to: [front/0]}
  store: {charm: ./charm, num_units: 1, to: ["0"], annotations: {tier: gold}}
  extra: {charm: ./charm, num_units: 1}
machines:
  "0": {}
relations:
- [front:in, back:out]
- [extra:in, back:out]
"""
OVERLAY = """
applications:
  back: {options: {greeting: ahoy}}
  extra:
"""


async def test_day(controller, far, details, charm, request):
    first_host, second_host = request.config.getoption("host")
    model = await begin(controller)
    await deploy(model, charm.parent)
    await operate(model, first_host)
    await refresh_in_error(model, charm)
    await relate(model)
    await offer(model, controller, details)
    await share(model, controller, far, charm)
    await end(controller, far, charm, second_host)


async def begin(controller):
    assert await controller.list_models() == ["controller", "default"]
    assert await controller.api_endpoints
    model = await controller.add_model("day", config={"automatically-retry-hooks": False, "authorized-keys": "none"})
    with pytest.raises(JujuAPIError, match="already exists"):
        await controller.add_model("day")
    return model


async def deploy(model, directory):
    bundle, overlay = directory / "bundle.yaml", directory / "overlay.yaml"
    bundle.write_text(BUNDLE)
    overlay.write_text("applications: {ghost: {num_units: 1}}")
    with pytest.raises(JujuError, match=r"ghost: no charm is given"):
        await model.deploy(bundle, trust=True, overlays=[overlay])
    status = await model.get_status()
    assert not status.applications and not status.machines

    overlay.write_text(OVERLAY)
    apps = await model.deploy(bundle, trust=True, overlays=[overlay])
    await idle(model)
    assert sorted(app.name for app in apps) == ["back", "front", "store"]
    assert list(model.machines) == ["0"]
    assert model.applications["front"].exposed and await model.applications["front"].get_trusted()
    await hears(model, "front", "ahoy")


async def enrol(model, host):
    with mock.patch("tempfile.tempdir", "/tmp"):  # the client copies its script to the same path on the host
        machine = await model.add_machine(host)
    await until(model, lambda: machine.agent_status == "started")
    return machine


async def operate(model, host):
    machine = await enrol(model, host)
    back = model.applications["back"]
    (unit,) = await back.add_unit(to=machine.id)
    await back.scale(scale=3)
    await until(model, lambda: len(back.units) == 3)
    await idle(model)
    assert (await unit.run("hostname", block=True)).results["stdout"] == "host1\n"
    await back.scale(scale_change=-1)
    await until(model, lambda: [unit.name for unit in back.units] == ["back/0", "back/1"])

    await back.set_config({"greeting": "hi"})
    assert (await back.get_config())["greeting"]["value"] == "hi"
    await hears(model, "front", "hi")

    (leader,) = [unit for unit in back.units if await unit.is_leader_from_status()]
    assert "greet" in await back.get_actions()
    action = await (await leader.run_action("greet", name="you")).wait()
    assert (action.status, action.results["text"]) == ("completed", "hi, you")
    assert await model.get_action_status(uuid_or_prefix=action.entity_id) == {action.entity_id: "completed"}
    (metric,) = await eventually(leader.get_metrics)
    assert (metric["key"], metric["value"]) == ("users", "7")


async def refresh_in_error(model, charm):
    store = model.applications["store"]
    (unit,) = store.units
    await store.set_config({"fail": "config-changed"})
    await until(model, lambda: (store.status, unit.workload_status, unit.agent_status) == ("error", "error", "idle"))

    dispatch = charm / "dispatch"
    broken = dispatch.read_text()
    dispatch.write_text(broken.replace("$(config-get fail)", "mended"))
    (charm / "release").write_text("2")
    await store.refresh(path=charm)
    dispatch.write_text(broken)
    assert store.workload_version == "1"
    await unit.resolved(retry=False)
    await until(model, lambda: store.workload_version == "2")
    await idle(model)


async def relate(model):
    relation = await model.integrate("store:in", "back:out")
    await hears(model, "store", "hi")
    assert (await model.integrate("back:out", "store:in")).id == relation.id
    facade = client.ApplicationFacade.from_connection(model.connection())
    for endpoints, code in [(["store:in", "back:out"], "already exists"), (["store:nowhere", "back"], "not found")]:
        with pytest.raises(JujuAPIError, match=code) as refusal:
            await facade.AddRelation(endpoints=endpoints)
        assert refusal.value.error_code == code
    await model.applications["store"].destroy_relation("in", "back:out")
    await hears(model, "store", "")


async def offer(model, controller, details):
    await model.create_offer("store:out")
    await model.create_offer("store:out")
    with pytest.raises(JujuError, match="application offer already exists"):
        await model.create_offer("back:out", offer_name="store")
    (listed,) = (await controller.list_offers("day")).results
    assert (listed.offer_url, listed.application_name) == ("admin/day.store", "store")
    await until(model, lambda: "store" in model.application_offers)

    # What a consumer is given opens that offer, and neither the model nor the controller.
    macaroon = (await controller.get_consume_details(listed.offer_url)).macaroon.unknown_fields
    login = {"auth-tag": "application-" + macaroon["identifier"], "credentials": macaroon["signature"]}
    calls = [("Admin", 3, "Login", login), ("Client", 8, "FullStatus", {})]
    assert await error_codes(details, f"/model/{model.uuid}/api", calls) == [None, "unauthorized access"]
    assert await error_codes(details, "/api", calls[:1]) == ["unauthorized access"]


async def error_codes(details, path, calls):
    """Make calls without the client, which can log in only as a user."""
    tls = ssl.create_default_context(cadata=details["cacert"])
    tls.check_hostname = False
    codes = []
    async with websockets.connect(f"wss://{details['endpoint']}{path}", ssl=tls) as socket:
        for number, (facade, version, method, params) in enumerate(calls, 1):
            call = {"request-id": number, "type": facade, "version": version, "request": method, "params": params}
            await socket.send(json.dumps(call))
            codes.append(json.loads(await socket.recv()).get("error-code"))
    return codes


async def share(model, controller, far, charm):
    guests = [await controller.add_model("guest"), await far.add_model("stranger")]
    for guest in guests:
        assert await guest.consume("admin/day.store", application_alias="shelf", controller=controller) == "shelf"
        await guest.deploy(charm)
        with pytest.raises(JujuAPIError, match="not found"):
            await guest.integrate("node:out", "shelf:in")
        await guest.integrate("node:in", "shelf:out")

    async def talk(word):
        await model.applications["store"].set_config({"greeting": word})
        for guest in guests:
            await guest.applications["node"].set_config({"greeting": f"{word}-{guest.name}"})
            await hears(guest, "node", word)
        await hears(model, "store", f"{word}-guest {word}-stranger")

    async def migrate(moving):
        name = moving.name
        await moving.disconnect()
        await asyncio.to_thread(subprocess.run, ["plenum", "migrate", name, "far"], check=True)
        return await far.get_model(name)

    await talk("one")
    guests[0] = await migrate(guests[0])
    model = await migrate(model)
    await talk("two")

    await model.remove_offer("far:admin/day.store", force=True)
    await hears(model, "store", "")
    for guest in guests:
        await hears(guest, "node", "")
        await guest.remove_saas("shelf")
        await until(guest, lambda guest=guest: not guest.remote_applications and not guest.relations)
        await guest.disconnect()
    await model.disconnect()


async def end(controller, far, charm, host):
    await far.destroy_model("day")
    await gone(far, "day")

    model = await controller.add_model("stuck", config={"automatically-retry-hooks": False})
    await model.deploy(charm, "fails", config={"fail": "stop"})
    await model.deploy(charm, "hangs", config={"hang": "stop"}, to=(await enrol(model, host)).id)
    await idle(model)
    await controller.destroy_model("stuck")
    await controller.destroy_model("stuck", destroy_storage=True)

    async def says_why():
        status = await model.get_status()
        return "hangs/0 (running stop hook)" in status.model.model_status.info

    await eventually(says_why)
    await controller.destroy_model("stuck", destroy_storage=True, force=True, max_wait=60)
    await gone(controller, "stuck")
    await until(model, lambda: not model.units)
    await model.disconnect()


async def gone(controller, name):
    async def unlisted():
        return name not in await controller.list_models()

    await eventually(unlisted)
    with pytest.raises(JujuError, match="model not found"):
        await controller.destroy_model(name)
