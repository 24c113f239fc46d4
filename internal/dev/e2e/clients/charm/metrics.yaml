metrics:
  users: {type: gauge, description: Always seven.}
