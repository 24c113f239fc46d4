package main

import (
	"context"
	"fmt"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

// The charm does next to nothing, so that slow hooks do not hide the agent's overhead.
const charmCode = `import ops

class Bench(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.start, self.start)

    def start(self, event):
        self.unit.status = ops.ActiveStatus()

ops.main(Bench)
`

// dispatch times the charm from inside the hook, so all that the agent does around it is overhead.
const dispatch = `#!/usr/bin/env bash
began=${EPOCHREALTIME/./}
PYTHONPATH=venv venv/bin/python src/charm.py || exit
echo $((${EPOCHREALTIME/./} - began))us >>'%s'
`

// start leaves machine 0 running, with one unit and a warm cache.
func start(ctx context.Context, r rig.Rig) error {
	if err := r.Write(map[string]string{
		"charm/charmcraft.yaml":  "name: bench\n",
		"charm/requirements.txt": "ops==3.9.0\n",
		"charm/src/charm.py":     charmCode,
		"charm/dispatch":         fmt.Sprintf(dispatch, r.Path("hooks")),
	}); err != nil {
		return err
	}
	if err := r.Bootstrap(ctx); err != nil {
		return err
	}
	return r.Do(ctx, "deploy", r.Path("charm"), "first")
}
