"""Logins over a real sshd, with the keys that each client adds. Machine 0 of the current model is an enrolled host."""

import subprocess
from pathlib import Path

import jubilant
import pytest
from juju.model import Model


@pytest.fixture
def key(tmp_path):
    """The path of a new private key, and its public key."""
    path = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "me@test", "-f", path], check=True)
    return str(path), Path(f"{path}.pub").read_text().strip()


@pytest.fixture
def juju():
    return jubilant.Juju(cli_binary="plenum")


def logs_in(juju, private):
    address = juju.status().machines["0"].dns_name
    ssh = ["ssh", "-i", private, "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes", f"ubuntu@{address}", "true"]
    result = subprocess.run(ssh, capture_output=True, text=True, check=False)
    assert result.returncode == 0 or "Permission denied" in result.stderr
    return result.returncode == 0


async def test_libjuju(juju, key, tmp_path):
    private, public = key
    model = Model()
    await model.connect()
    machine = model.machines["0"]
    assert await machine.ssh("id -un; sudo id -un") == "ubuntu\nroot\n"
    await machine.scp_to(f"{private}.pub", "copy")
    await machine.scp_from("copy", str(tmp_path / "back"))
    assert (tmp_path / "back").read_text().strip() == public

    assert not logs_in(juju, private)
    (added,) = (await model.add_ssh_key("admin", public)).results
    assert added.error is None
    assert (await model.get_ssh_key(raw_ssh=True)).results[0].result == [public]
    juju.cli("wait")
    assert logs_in(juju, private)

    await model.remove_ssh_key("admin", public)
    assert (await model.get_ssh_key()).results[0].result == []
    juju.cli("wait")
    assert not logs_in(juju, private)
    await model.disconnect()


def test_jubilant(juju, key, tmp_path):
    private, public = key
    juju.add_ssh_key(public)
    juju.cli("wait")
    assert juju.ssh(0, "id", "-un", ssh_options=["-i", private]) == "ubuntu\n"
    juju.scp(f"{private}.pub", "0:sent", scp_options=["-i", private])
    assert juju.ssh(0, "cat sent", user="ubuntu").strip() == public  # with the client's own key

    juju.remove_ssh_key("me@test")
    juju.cli("wait")
    with pytest.raises(jubilant.CLIError, match="Permission denied"):
        juju.ssh(0, "true", user="ubuntu", ssh_options=["-i", private])
