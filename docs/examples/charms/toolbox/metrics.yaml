metrics:
  answer:
    type: gauge
    description: Always 42.
