"""A suite for pytest-jubilant, which supplies the fixture `juju`."""

import subprocess
from pathlib import Path

import jubilant
import pytest


@pytest.fixture(scope="session")
def charm():
    subprocess.run(["charmcraft", "pack"], check=True)
    return next(Path.cwd().glob("*.charm"))


def full_of(drink):
    return lambda status: jubilant.all_active(status) and status.apps["cup"].app_status.message == f"full of {drink}"


@pytest.mark.juju_setup
def test_deploy(juju: jubilant.Juju, charm: Path):
    juju.deploy(charm)
    juju.deploy("kettle", channel="2/stable")
    juju.integrate("cup", "kettle")
    status = juju.wait(full_of("warm green tea"), error=jubilant.any_error, delay=0.3)

    kettle = status.apps["kettle"]
    assert (kettle.charm_origin, kettle.charm_channel, kettle.charm_rev) == ("charmhub", "2/stable", 7)
    assert status.apps["cup"].charm_origin == "local"


def test_refresh(juju: jubilant.Juju):
    juju.refresh("kettle", channel="2/edge")
    kettle = juju.wait(full_of("hot black tea"), error=jubilant.any_error, delay=0.3).apps["kettle"]
    assert (kettle.charm_channel, kettle.charm_rev) == ("2/edge", 9)
