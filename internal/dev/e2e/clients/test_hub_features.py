"""python-libjuju with resources, subordinates and bundles from a hub, which hub_features_test.go fills."""

from waits import idle


async def tea_of(unit):
    return (await unit.run('cat "$(resource-get tea)"', block=True)).results["stdout"]


async def test_resources(model, charm):
    app = await model.deploy("kettle")
    await model.deploy("ch:lid")
    assert (await app.get_resources())["tea"].revision == 3

    await app.refresh(channel="latest/edge", resources={"tea": 4})
    await idle(model, apps=["kettle"])
    assert app.charm_url == "ch:amd64/kettle-9"
    assert (await app.get_resources())["tea"].revision == 4
    assert await tea_of(app.units[0]) == "black"

    await app.refresh(revision=7)
    assert (await model.get_status()).applications["kettle"].can_upgrade_to == "ch:amd64/kettle-9"

    with (charm / "metadata.yaml").open("a") as metadata:
        metadata.write("resources:\n  seed: {type: file, filename: seed.txt}\n")
    local = await model.deploy(charm, num_units=0, resources={"seed": str(charm / "release")})
    assert (await local.get_resources())["seed"].origin == "upload"
    await local.refresh(switch="ch:kettle")
    assert (local.charm_url, list(await local.get_resources())) == ("ch:amd64/kettle-7", ["tea"])


async def test_bundles(model, charm):
    await model.deploy("tea-set")
    bundle = charm.parent / "bundle.yaml"
    bundle.write_text("applications:\n  node: {charm: ./charm}\n  spare: {charm: kettle, channel: latest/edge}\n")
    await model.deploy(bundle)
    await idle(model, apps=["kettle", "lid"])
    status = (await model.get_status()).applications
    assert {name: (app.charm, app.charm_channel) for name, app in status.items()} == {
        "kettle": ("ch:amd64/kettle-7", "latest/edge"),
        "lid": ("ch:amd64/lid-1", "latest/stable"),
        "node": ("local:node-0", None),
        "spare": ("ch:amd64/kettle-9", "latest/edge"),
    }
    assert await tea_of(model.units["kettle/0"]) == "green"
