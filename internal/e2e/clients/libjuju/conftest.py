"""Fixtures for a controller named "local", whose client files are in $JUJU_DATA."""

import logging
import os
import shutil
from pathlib import Path

import pytest
import yaml
from juju.controller import Controller


@pytest.fixture(autouse=True)
def quiet(caplog):
    """Fail a test in which the client complains, as it does when its watcher dies."""
    yield
    complaints = [
        record.getMessage()
        for record in caplog.get_records("setup") + caplog.get_records("call")
        if (record.name == "juju.model" and record.levelno >= logging.ERROR) or "facade" in record.getMessage()
    ]
    assert complaints == []


@pytest.fixture
def details():
    """The connection details that an orchestrator is configured with."""

    def read(name):
        return yaml.safe_load(Path(os.environ["JUJU_DATA"], name).read_text())["controllers"]["local"]

    controller, account = read("controllers.yaml"), read("accounts.yaml")
    return {
        "endpoint": controller["api-endpoints"][0],
        "cacert": controller["ca-cert"],
        "username": account["user"],
        "password": account["password"],
    }


@pytest.fixture
async def controller(details):
    controller = Controller()
    await controller.connect(**details)
    yield controller
    await controller.disconnect()


@pytest.fixture
async def model(controller, request):
    """A model of the test's own."""
    model = await controller.add_model(request.node.name.replace("_", "-"))
    yield model
    await model.disconnect()
    await controller.destroy_model(model.uuid, force=True, max_wait=0)


@pytest.fixture
def charm(tmp_path):
    """A copy of the test charm, to edit."""
    return shutil.copytree(Path(__file__).parent / "charm", tmp_path / "charm")
