"""Deploys a packed cup beside a kettle in the current model, upgrades the kettle, and prints what happens."""

import asyncio
import sys

from juju.model import Model


async def report(model: Model, drink: str) -> None:
    """Wait until the cup has a drink, and print where the kettle came from."""
    cup = model.applications["cup"]
    await model.block_until(lambda: any(drink in unit.workload_status_message for unit in cup.units), timeout=120)
    kettle = (await model.get_status()).applications["kettle"]
    print(kettle.charm, kettle.charm_channel, cup.units[0].workload_status_message)


async def main(charm: str) -> None:
    """Run the rollout."""
    async with Model() as model:
        print(*sorted((await model.charmhub.info("kettle"))["channel-map"]))
        await model.deploy(charm)
        kettle = await model.deploy("ch:kettle", channel="2/stable")
        await model.integrate("cup:water", "kettle:water")
        await report(model, "warm")

        await kettle.refresh(channel="2/edge")
        await report(model, "hot")

        for app in await model.deploy("breakfast"):
            print(app.name, (await model.get_status()).applications[app.name].charm)


asyncio.run(main(sys.argv[1]))
