package fortress_test

import (
	"context"
	"fmt"
	"log"

	"github.com/plenum-agents/plenum/flags/fortress"
)

// Lockdown returns only when the last guest has left. In a graph,
// engine.Housing's Occupy makes a worker's whole life one visit.
func Example() {
	ctx := context.Background()
	f := fortress.New(ctx)

	inside := make(chan struct{})
	go f.Visit(ctx, func(context.Context) error { //nolint:errcheck // this visit cannot fail
		close(inside)
		fmt.Println("guest: writing files")
		return nil
	})

	fmt.Println("guard: opening")
	if err := f.Unlock(); err != nil {
		log.Fatal(err)
	}
	<-inside
	if err := f.Lockdown(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("guard: nobody is inside")
	// Output:
	// guard: opening
	// guest: writing files
	// guard: nobody is inside
}
