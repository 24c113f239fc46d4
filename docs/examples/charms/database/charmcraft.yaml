name: database
summary: A replicated store of counters
description: Keeps named counters in SQLite, and serves them over HTTP to those who have the password.

provides:
  counters:
    interface: counters
peers:
  replicas:
    interface: counters-replicas
storage:
  data:
    type: filesystem

actions:
  backup:
    description: Copy the data to a file on the unit's storage.
    params:
      name:
        description: The copy's name.
        type: string
        pattern: ^[a-z0-9-]+$
        default: latest
    additionalProperties: false
  rotate-password:
    description: Change the password, for all replicas and clients. Run it on the leader.
    additionalProperties: false

type: charm
base: ubuntu@24.04
platforms:
  amd64:
  arm64:
parts:
  charm:
    plugin: charm
    source: .
