name: monitor
summary: Watches a port of the unit that it sits beside
description: A subordinate that waits for its principal to serve, and then checks on it at each update-status.

subordinate: true
requires:
  host:
    interface: juju-info
    scope: container

config:
  options:
    port:
      description: The port to watch.
      type: int
      default: 8080

type: charm
base: ubuntu@24.04
platforms:
  amd64:
  arm64:
parts:
  charm:
    plugin: charm
    source: .
