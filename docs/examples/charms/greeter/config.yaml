options:
  greeting:
    type: string
    default: hello
    description: What to say.
