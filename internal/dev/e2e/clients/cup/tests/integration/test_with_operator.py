"""A suite for pytest-operator, which supplies the fixture `ops_test`."""

import asyncio

import pytest
from pytest_operator.plugin import OpsTest


async def wait_until_full_of(ops_test: OpsTest, drink: str):
    cup = ops_test.model.applications["cup"]
    await ops_test.model.block_until(
        lambda: [unit.workload_status_message for unit in cup.units] == [f"full of {drink}"], timeout=120
    )
    await ops_test.model.wait_for_idle(apps=["cup", "kettle"], status="active", idle_period=0.5, timeout=120)


@pytest.mark.abort_on_fail
async def test_build_and_deploy(ops_test: OpsTest):
    charm = await ops_test.build_charm(".")
    await asyncio.gather(
        ops_test.model.deploy(charm, application_name="cup"),
        ops_test.model.deploy("kettle", channel="2/stable"),
    )
    await ops_test.model.integrate("cup", "kettle")
    await wait_until_full_of(ops_test, "warm green tea")


async def test_refresh(ops_test: OpsTest):
    await ops_test.model.applications["kettle"].refresh(channel="2/edge", resources={"leaves": 4})
    await wait_until_full_of(ops_test, "hot black tea")

    _, status, _ = await ops_test.juju("status", "kettle", "--format=yaml", check=True)
    assert "charm-channel: 2/edge" in status


async def test_bundle_from_the_hub(ops_test: OpsTest):
    (bundle,) = await ops_test.async_render_bundles(ops_test.Bundle("breakfast"))
    assert "charm: kettle" in bundle.read_text()
