type: charm
base: ubuntu@22.04
platforms:
  amd64:
  arm64:
parts:
  poetry-deps:
    plugin: nil
    override-build: |
      uv tool install poetry --with poetry-plugin-export
  charm-poetry:
    plugin: poetry
    source: ..
    source-subdir: machines
    after: [poetry-deps]
    poetry-export-extra-args: [--only, "main,charm-libs"]
  files:
    plugin: dump
    source: ../config
    organize:
      server.conf: etc/server.conf
