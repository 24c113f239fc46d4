type: charm
name: cup
summary: Shows what a kettle pours
description: A charm's repository, with the suites and the script that its authors might write.
base: ubuntu@24.04
platforms:
  amd64:
  arm64:
requires:
  water: {interface: water}
charm-libs:
  - {lib: kettle.water, version: "0"}
