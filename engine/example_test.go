package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

// Store stands for a database. Its key names the manifold that offers it.
type Store struct{ Path string }

var StoreKey = engine.Key[*Store]("store")

func openStore(ctx context.Context, path string, ready func(*Store)) error {
	fmt.Println("store opened")
	ready(&Store{Path: path})
	<-ctx.Done()
	fmt.Println("store closed")
	return nil
}

// start runs manifolds on a new engine.
func start(manifolds dependency.Manifolds) *engine.Engine {
	e, err := engine.New(engine.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	if err := e.InstallAll(manifolds); err != nil {
		log.Fatal(err)
	}
	return e
}

// A worker starts after its inputs are ready, and stops before they do.
func Example() {
	type ServerConfig struct{ Store *Store }
	serve := func(ctx context.Context, cfg ServerConfig) error {
		fmt.Println("serving from", cfg.Store.Path)
		<-ctx.Done()
		fmt.Println("server stopped")
		return nil
	}

	e, err := engine.New(engine.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	err = e.InstallAll(dependency.Manifolds{
		"store": engine.Provide(StoreKey, engine.Fixed("/var/lib/app"), openStore),
		"server": engine.Run(func(in *engine.In) ServerConfig {
			return ServerConfig{Store: StoreKey.Need(in)}
		}, serve),
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := e.Await(context.Background(), "server"); err != nil {
		log.Fatal(err)
	}
	fmt.Println("shut down:", worker.Stop(e))
	// Output:
	// store opened
	// serving from /var/lib/app
	// server stopped
	// store closed
	// shut down: <nil>
}

func ExampleOnce() {
	schema := engine.Key[int]("schema")
	e := start(dependency.Manifolds{
		"store": engine.Value(StoreKey, &Store{Path: "/var/lib/app"}),
		"schema": engine.Once(schema, StoreKey.Need, func(_ context.Context, store *Store) (int, error) {
			fmt.Println("migrating", store.Path)
			return 7, nil
		}),
		"server": engine.Run(schema.Need, func(ctx context.Context, version int) error {
			fmt.Println("serving schema", version)
			<-ctx.Done()
			return nil
		}),
	})
	if err := e.Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	if err := worker.Stop(e); err != nil {
		log.Fatal(err)
	}
	// Output:
	// migrating /var/lib/app
	// serving schema 7
}

func ExampleRestart() {
	policy := engine.Restart{Delay: time.Millisecond, Limit: 3, Fatal: true}
	e := start(dependency.Manifolds{
		"dialer": policy.Decorate(engine.Run(engine.Fixed("db:5432"), func(_ context.Context, address string) error {
			return fmt.Errorf("cannot reach %s", address)
		})),
	})
	fmt.Println(e.Wait())
	// Output: gave up after 3 failures: cannot reach db:5432
}

func ExampleEngine_Why() {
	e := start(dependency.Manifolds{
		"store": engine.Provide(StoreKey, engine.Fixed(""), func(context.Context, string, func(*Store)) error {
			return errors.New("disk full")
		}),
		"server": engine.Run(StoreKey.Need, func(context.Context, *Store) error { return nil }),
	})
	defer e.Kill()
	for event := range e.Events(context.Background()) {
		if event.Manifold == "server" && event.State == engine.Missing {
			break
		}
	}

	// Printing the explanation itself gives the same chain in sentences, with times.
	for _, link := range e.Why("server").Chain {
		fmt.Printf("%s is %s: %v\n", link.Manifold, link.Status.State, link.Status.Err)
	}
	// Output:
	// server is missing: "store" not running: dependency not available
	// store is backoff: disk full
}

func ExampleNested() {
	e := start(dependency.Manifolds{
		"store": engine.Value(StoreKey, &Store{Path: "/var/lib/app"}),
		"tenant": engine.Nested(func(in *engine.In) dependency.Manifolds {
			return dependency.Manifolds{
				"store": engine.Value(StoreKey, StoreKey.Need(in)),
				"indexer": engine.Run(StoreKey.Need, func(ctx context.Context, store *Store) error {
					fmt.Println("indexing", store.Path)
					<-ctx.Done()
					return nil
				}),
			}
		}),
	})
	var nested string
	for event := range e.Events(context.Background()) {
		if event.Manifold == "indexer" && event.State == engine.Started {
			nested = event.Engine
			break
		}
	}
	fmt.Println(nested, "shut down:", worker.Stop(e))
	// Output:
	// indexing /var/lib/app
	// main/tenant shut down: <nil>
}

func ExampleCheck() {
	fmt.Println(engine.Check(dependency.Manifolds{
		"store":  engine.Value[string]("store", "not a store"),
		"server": engine.Run(StoreKey.Need, func(context.Context, *Store) error { return nil }),
		"mailer": engine.Run(engine.Key[string]("smtp").Need, func(context.Context, string) error { return nil }),
	}))
	// Output:
	// mailer: nothing provides its input "smtp"
	// server: it wants *engine_test.Store from "store", which offers string
}
