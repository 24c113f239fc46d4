package gate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
)

// The server waits behind a gate that the upgrader opens.
func Example() {
	upgraded := engine.Key[*gate.Lock]("upgrade-gate")
	upgrade := func(_ context.Context, lock *gate.Lock) error {
		fmt.Println("upgrading")
		lock.Unlock()
		return nil
	}
	serve := func(ctx context.Context, address string) error {
		fmt.Println("serving on", address)
		<-ctx.Done()
		return nil
	}

	e, err := engine.New(engine.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	ifUpgraded := engine.Housing{Flags: []string{"upgrade-flag"}}
	err = e.InstallAll(dependency.Manifolds{
		"upgrade-gate": gate.Manifold(upgraded, gate.NewLock()),
		"upgrade-flag": gate.Flag("upgrade-flag", upgraded),
		"upgrader":     engine.Run(upgraded.Opens, upgrade),
		"server":       ifUpgraded.Decorate(engine.Run(engine.Fixed(":8080"), serve)),
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := e.Await(context.Background(), "server"); err != nil {
		log.Fatal(err)
	}
	if err := worker.Stop(e); err != nil {
		log.Fatal(err)
	}
	// Output:
	// upgrading
	// serving on :8080
}
