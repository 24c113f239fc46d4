package flags_test

import (
	"context"
	"fmt"
	"log"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
)

// A housed worker runs only while its flag is true.
func ExampleManifold() {
	// The flag's worker restarts at each flip, so the condition lives outside it.
	leading, elections := false, make(chan bool)
	follow := func(ctx context.Context, elections chan bool, set func(bool)) error {
		for set(leading); ctx.Err() == nil; set(leading) {
			select {
			case leading = <-elections:
			case <-ctx.Done():
			}
		}
		return nil
	}
	news := make(chan string, 2)
	schedule := func(ctx context.Context, news chan string) error {
		news <- "scheduling"
		<-ctx.Done()
		news <- "standing down"
		return nil
	}

	e, err := engine.New(engine.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	defer e.Kill()
	ifLeader := engine.Housing{Flags: []string{"is-leader"}}
	err = e.InstallAll(dependency.Manifolds{
		"is-leader": flags.Manifold("is-leader", engine.Fixed(elections), follow),
		"scheduler": ifLeader.Decorate(engine.Run(engine.Fixed(news), schedule)),
	})
	if err != nil {
		log.Fatal(err)
	}

	elections <- true
	fmt.Println(<-news)
	elections <- false
	fmt.Println(<-news)
	// Output:
	// scheduling
	// standing down
}
