name: webapp
summary: A page that counts its visitors
description: Serves a greeting, and keeps the count of visits in the database charm.

requires:
  database:
    interface: counters
    limit: 1

config:
  options:
    greeting:
      description: What the page says.
      type: string
      default: Hello
    port:
      description: The port to serve on.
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
