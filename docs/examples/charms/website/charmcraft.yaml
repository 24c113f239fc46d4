name: website
summary: Serves a page with nginx
description: Installs nginx from apt and runs it under systemd, so it needs a machine of its own.

config:
  options:
    text:
      description: What the page says.
      type: string
      default: Hello from Plenum

type: charm
base: ubuntu@24.04
platforms:
  amd64:
  arm64:
parts:
  charm:
    plugin: charm
    source: .
