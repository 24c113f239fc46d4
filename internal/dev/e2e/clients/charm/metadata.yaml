name: node
summary: A charm that does what its options say
series: [jammy]
provides:
  out: {interface: greeting}
requires:
  in: {interface: greeting}
