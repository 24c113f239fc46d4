"""Each method of jubilant whose feature Plenum has."""

import functools
import os
import shutil

import jubilant
import pytest


@pytest.fixture
def juju(request):
    """The client, in a model of the test's own."""
    juju = jubilant.Juju(cli_binary="plenum")
    juju.add_model(request.node.name.replace("_", "-"), config={"automatically-retry-hooks": False})
    juju.wait = functools.partial(juju.wait, delay=0.05, successes=1)
    yield juju
    juju.destroy_model(juju.model, destroy_storage=True, force=True, no_wait=True, timeout=100)


def settled(juju):
    juju.cli("wait")
    return juju.status()


def test_application(juju, charm):
    with (charm / "metadata.yaml").open("a") as metadata:
        metadata.write("storage:\n  data: {type: filesystem}\n")
    juju.deploy(charm, config={"loud": True}, constraints={"mem": "1G"}, base="ubuntu@22.04", trust=True)
    status = juju.wait(lambda status: jubilant.all_active(status) and jubilant.all_agents_idle(status))
    app, unit = status.apps["node"], status.get_units("node")["node/0"]
    assert (app.charm_name, app.version, unit.open_ports) == ("node", "1", ["8080/tcp"])
    assert unit.leader and status.machines[unit.machine].juju_status.current == "started"
    assert status.storage.storage["data/0"].status.current == "attached"

    juju.config("node", {"count": 3}, reset="loud")
    assert juju.config("node") == {"count": 3, "loud": False, "greeting": "hello", "fail": "", "hang": ""}
    assert juju.config("node", app_config=True) == {"trust": True}
    juju.trust("node", remove=True)
    assert juju.config("node", app_config=True) == {"trust": False}

    juju.config("node", {"fail": "config-changed"})
    with pytest.raises(jubilant.WaitError):
        juju.wait(jubilant.all_blocked, error=jubilant.any_error)
    (charm / "release").write_text("2")
    juju.refresh("node", path=charm, config={"fail": ""}, force=True, trust=True)
    juju.cli("resolved", "--all")
    assert jubilant.all_active(settled(juju))
    assert juju.exec("cat release", unit="node/0").stdout == "2"
    assert juju.config("node", app_config=True) == {"trust": True}

    juju.add_machine(constraints={"cores": 1})
    juju.add_unit("node", num_units=2, to=["1", "1"])
    juju.remove_unit("node/0", "node/1", destroy_storage=True)
    assert {name: unit.machine for name, unit in settled(juju).apps["node"].units.items()} == {"node/2": "1"}
    juju.remove_application("node", force=True)
    assert settled(juju).apps == {}


def test_tasks(juju, charm, tmp_path):
    juju.deploy(charm)
    settled(juju)
    task = juju.run("node/leader", "greet", {"name": "no"})
    assert task.results == {"text": "hello, no"} and task.log[0].endswith(" greeting")
    with pytest.raises(ValueError, match="dance"):
        juju.run("node/0", "dance")
    with pytest.raises(ValueError, match="node/9"):
        juju.run("node/9", "greet", {"name": "you"})
    with pytest.raises(jubilant.CLIError, match="name"):
        juju.run("node/0", "greet")

    assert juju.exec("config-get", "greeting", unit="node/0").stdout == "hello\n"
    assert juju.exec("echo up", machine=0).stdout == "up\n"
    with pytest.raises(jubilant.TaskError) as failure:
        juju.exec("juju-log ahoy; echo oh >&2; exit 3", unit="node/0")
    assert (failure.value.task.return_code, failure.value.task.stderr) == (3, "oh\n")
    with pytest.raises(TimeoutError):
        juju.exec("sleep 100", unit="node/0", wait=0.1)
    juju.wait(lambda _: "ahoy" in juju.debug_log())
    assert len(juju.debug_log(limit=2).splitlines()) == 2

    juju.scp(charm / "release", "node/0:sent")
    assert juju.ssh("node/0", "cat sent") == "1\n"
    juju.scp("0:sent", tmp_path / "back", scp_options=["-p"])
    assert (tmp_path / "back").read_text() == "1\n"

    juju.config("node", {"fail": "greet"})
    with pytest.raises(jubilant.TaskError):
        juju.run("node/0", "greet", {"name": "you"})
    juju.config("node", {"fail": "", "hang": "greet"})
    with pytest.raises(TimeoutError):
        juju.run("node/0", "greet", {"name": "you"}, wait=0.1)


def test_secrets(juju, charm):
    juju.deploy(charm)
    uri = juju.add_secret("token", {"key": "1.10"}, info="for tests")
    juju.grant_secret(uri, ["node"])
    juju.update_secret("token", {"key": "no"}, name="ticket")
    assert juju.exec("secret-get", uri, "key", unit="node/0").stdout == "no\n"

    (secret,) = juju.secrets()
    assert (secret.uri, secret.name, secret.revision, secret.description) == (uri, "ticket", 2, "for tests")
    assert juju.show_secret(uri, reveal=True, revision=1).content == {"key": "1.10"}
    assert len(juju.show_secret("ticket", revisions=True).revisions) == 2
    assert juju.secrets(owner="node") == []
    juju.remove_secret(uri)
    assert juju.secrets() == []


def test_bundles_and_offers(juju, charm, tmp_path):
    bundle, overlay = tmp_path / "bundle.yaml", tmp_path / "overlay.yaml"
    bundle.write_text("applications: {store: {charm: ./charm, num_units: 1}}")
    overlay.write_text("applications: {store: {options: {greeting: ahoy}}}")
    juju.deploy(bundle, overlays=[overlay])
    juju.offer("store", endpoint=["in", "out"], name="shelf")

    guest = jubilant.Juju(cli_binary="plenum", model="local:admin/default")
    guest.deploy(charm)
    guest.consume(f"{juju.model}.shelf", "far", controller="local", owner="admin")
    guest.offer("node", endpoint="out")
    guest.integrate("node:in", "far", via="10.0.0.0/24")
    status = juju.wait(lambda status: status.offers["shelf"].active_connected_count == 1)
    assert status.offers["shelf"].endpoints["out"].role == "provider"
    status = guest.wait(lambda s: s.apps["node"].app_status.message == "heard [ahoy]", delay=0.05, successes=1)
    assert status.app_endpoints["far"].url == f"local:admin/{juju.model}.shelf"
    (relation,) = guest.show_unit("node/0").relation_info
    assert relation.cross_model and relation.related_units["far/0"].data["greeting"] == "ahoy"
    guest.remove_relation("node", "far", force=True)
    assert settled(guest).apps["node"].relations == {}


def test_models(juju):
    assert juju.version().tuple[:2] == (3, 6)
    info = juju.show_model()
    assert (info.short_name, info.controller_name, info.status.current) == (juju.model, "local", "available")
    juju.model_config({"update-status-hook-interval": "10s"}, reset="automatically-retry-hooks")
    assert juju.model_config()["update-status-hook-interval"] == "10s"
    juju.model_constraints({"cores": 2})
    assert juju.model_constraints() == {"cores": 2}
    with pytest.raises(jubilant.CLIError, match="not found in the offline hub"):
        juju.deploy("postgresql", channel="edge")

    juju.bootstrap("local", "second", config={"api-port": 0, "allow-root": True})
    other = jubilant.Juju(cli_binary="plenum")
    other.add_model("there", "local", controller="second")
    assert other.status().model.controller == "second"
    other.destroy_model(other.model)


def test_a_suite_that_runs_juju(charm, tmp_path, monkeypatch):
    (tmp_path / "juju").symlink_to(shutil.which("plenum"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    jubilant.Juju().bootstrap("local", "linked", config={"api-port": 0, "allow-root": True})
    with jubilant.temp_model(controller="linked") as juju:
        name = juju.model
        juju.deploy(charm)
        juju.wait(jubilant.all_active, delay=0.05)
    with pytest.raises(jubilant.CLIError, match="not found"):
        juju.show_model(name)
