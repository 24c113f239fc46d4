package inventory

import (
	"context"
	"errors"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/cmd/daemon/daemontest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWorkerAnswersEachSurvey(t *testing.T) {
	c := daemontest.New(t, Extension)
	c.Deploy("web", 1)
	if pending, _ := c.Check(); pending == "" {
		t.Error("the model has settled without any facts")
	}

	ctx, stop := context.WithCancel(t.Context())
	conn, stopped := c.Agent("0"), make(chan error)
	go func() { stopped <- Run(ctx, conn) }()
	defer func() {
		stop()
		if err := <-stopped; !errors.Is(err, context.Canceled) {
			t.Errorf("the worker ended with %v", err)
		}
	}()

	must(t, startSurvey.Call(ctx, c.User(), none{}))
	for listing, err := range list.Watch(ctx, c.User(), none{}) {
		must(t, err)
		if len(listing.Machines) == 1 && listing.Machines[0].Survey == 1 {
			break
		}
	}
	if pending, failed := c.Check(); pending != "" || failed != nil {
		t.Errorf("still pending: %s; failed: %v", pending, failed)
	}
}

func TestEveryWrongCallerIsRefused(t *testing.T) {
	c := daemontest.New(t, Extension)
	c.Deploy("web", 1)
	ctx := t.Context()
	callers := map[string]extension.Conn{
		"user": c.User(), "model": c.Agent(""), "machine": c.Agent("0"), "unit": c.Agent("web/0"),
	}
	for _, method := range []struct {
		caller string
		call   func(extension.Conn) error
	}{
		{"user", func(conn extension.Conn) error { _, err := list.Call(ctx, conn, none{}); return err }},
		{"user", func(conn extension.Conn) error { return locate.Call(ctx, conn, placement{Machine: "0"}) }},
		{"user", func(conn extension.Conn) error { return startSurvey.Call(ctx, conn, none{}) }},
		{"machine", func(conn extension.Conn) error { _, err := wantedSurvey.Call(ctx, conn, none{}); return err }},
		{"machine", func(conn extension.Conn) error { return report.Call(ctx, conn, Facts{}) }},
		{"unit", func(conn extension.Conn) error { _, err := ownMachine.Call(ctx, conn, none{}); return err }},
		{"unit", func(conn extension.Conn) error { return setRole.Call(ctx, conn, "primary") }},
	} {
		for name, conn := range callers {
			err := method.call(conn)
			if name == method.caller {
				must(t, err)
			} else if !errors.Is(err, api.ErrUnauthorized) {
				t.Errorf("a method for the %s gave the %s: %v", method.caller, name, err)
			}
		}
	}
}
