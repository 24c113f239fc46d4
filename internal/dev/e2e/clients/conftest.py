"""Fixtures for controllers whose client files are in $JUJU_DATA. The current one is named "local"."""

import contextlib
import logging
import os
import shutil
from pathlib import Path

import pytest
import yaml
from juju.controller import Controller


def pytest_addoption(parser):
    parser.addoption("--host", action="append", help="a host to enrol, as ssh:USER@HOST:KEY")


@pytest.fixture(autouse=True)
def quiet(caplog):
    """Fail a test in which python-libjuju complains, as it does when its watcher dies."""
    yield
    complaints = [
        record.getMessage()
        for record in caplog.get_records("setup") + caplog.get_records("call")
        if (record.name == "juju.model" and record.levelno >= logging.ERROR) or "facade" in record.getMessage()
    ]
    assert complaints == []


def details_of(name):
    """Return the connection details that an orchestrator is configured with."""

    def read(file):
        return yaml.safe_load(Path(os.environ["JUJU_DATA"], file).read_text())["controllers"][name]

    controller, account = read("controllers.yaml"), read("accounts.yaml")
    return {
        "endpoint": controller["api-endpoints"][0],
        "cacert": controller["ca-cert"],
        "username": account["user"],
        "password": account["password"],
    }


@contextlib.asynccontextmanager
async def connected(name):
    controller = Controller()
    await controller.connect(**details_of(name))
    yield controller
    await controller.disconnect()


@pytest.fixture
def details():
    return details_of("local")


@pytest.fixture
async def controller():
    async with connected("local") as controller:
        yield controller


@pytest.fixture
async def far():
    async with connected("far") as controller:
        yield controller


@pytest.fixture
async def model(controller, request):
    """A model of the test's own."""
    model = await controller.add_model(request.node.name.replace("_", "-"))
    yield model
    await model.disconnect()
    await controller.destroy_model(model.uuid, destroy_storage=True, force=True, max_wait=0)


@pytest.fixture
def charm(tmp_path):
    """A copy of the test charm, to edit."""
    return shutil.copytree(Path(__file__).parent / "charm", tmp_path / "charm")
