options:
  greeting: {type: string, default: hello, description: What it tells the other side of a relation.}
  count: {type: int, description: Has no effect.}
  loud: {type: boolean, default: false, description: Has no effect.}
  fail: {type: string, default: "", description: The hook that fails.}
  hang: {type: string, default: "", description: The hook that never ends.}
