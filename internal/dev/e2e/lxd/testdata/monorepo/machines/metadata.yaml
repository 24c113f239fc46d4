name: kvstore
summary: Redis, run as the public database charms run their databases
description: It is for tests only.
peers:
  cluster:
    interface: kvstore_peers
storage:
  data:
    type: filesystem
    location: /var/lib/kvstore/data
