name: toolbox
summary: Calls every hook tool
description: The action "tour" uses the hook tools and checks their answers. The few that it cannot call have hooks of their own.

requires:
  partner:
    interface: juju-info
storage:
  scratch:
    type: filesystem
    multiple:
      range: 1-
resources:
  notes:
    type: file
    filename: notes.txt

config:
  options:
    reboot:
      description: Reboot the machine whenever the options change.
      type: boolean
      default: false

actions:
  tour:
    description: Use the hook tools. Run it on the leader, once it has a partner and the resource.
    params:
      word:
        description: A text to pass through the tools.
        type: string
        default: hello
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
