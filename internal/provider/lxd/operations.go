package lxd

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

// awaitOperations waits until LXD has no operation under way on an object whose name matches. LXD carries on with
// a create, start or delete whose caller has gone. Until that ends, the container may not be listed, and cannot be
// deleted.
func awaitOperations(ctx context.Context, lxd client.InstanceServer, matches func(name string) bool) error {
	for delay := 50 * time.Millisecond; ; delay = min(delay*5/4, time.Second) {
		operations, err := lxd.GetOperations()
		if err != nil {
			return fmt.Errorf("cannot list LXD's operations: %w", err)
		}
		if !slices.ContainsFunc(operations, func(op api.Operation) bool { return occupies(op, matches) }) {
			return nil
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// occupies reports whether an operation is changing an object whose name matches. A command or a console in a
// container does not count, because it may last until the container stops.
func occupies(op api.Operation, matches func(name string) bool) bool {
	if op.StatusCode.IsFinal() || op.Class != api.OperationClassTask || op.Description == "Executing command" {
		return false
	}
	for _, urls := range op.Resources {
		for _, url := range urls {
			url, _, _ = strings.Cut(url, "?")
			if matches(path.Base(url)) {
				return true
			}
		}
	}
	return false
}
