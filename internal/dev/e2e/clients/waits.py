"""Waits that the tests share."""

import asyncio


async def eventually(check):
    """Return what an asynchronous check returns, once that is true."""
    while not (result := await check()):
        await asyncio.sleep(0.05)
    return result


async def until(model, condition):
    """Wait until the model's deltas make a condition true."""
    await model.block_until(condition, timeout=120, wait_period=0.02)


async def idle(model, **how):
    await model.wait_for_idle(status="active", idle_period=0.3, check_freq=0.1, timeout=120, **how)


async def hears(model, application, greetings):
    """Wait until the test charm's first unit has exactly these greetings from its relations."""
    await until(model, lambda: model.units[f"{application}/0"].workload_status_message == f"heard [{greetings}]")
