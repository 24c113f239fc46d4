package keyupdater_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sshkey/sshkeytest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/keyupdater"
)

// host hands each call to the test, which answers it.
type host struct {
	keys    chan []string
	answers chan error
}

func (h host) Authorize(ctx context.Context, keys []string) error {
	select {
	case h.keys <- keys:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-h.answers:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (host) HostKeys() []string { return nil }

func TestWaitFollowsTheKeys(t *testing.T) {
	c := controllertest.New(t)
	c.Deploy("web", 1)
	// catchUp makes a change, and does what the machine's other workers would do about it.
	catchUp := func(updatesKeys bool, change func(*state.Txn) error) {
		c.Change(change)
		c.Change(func(txn *state.Txn) error {
			revision := api.Revision(txn.Revision() - 1)
			return errors.Join(
				txn.SetHandled("0", api.Handled{By: api.ByMachiner, Revision: revision, UpdatesKeys: updatesKeys}),
				txn.SetHandled("0", api.Handled{By: api.ByDeployer, Revision: revision}),
				txn.SetHandled("0", api.Handled{By: api.ByLoggingConfig, Revision: revision}))
		})
	}
	await := func(want string) {
		t.Helper()
		var got string
		err := c.Model.Await(t.Context(), func(v state.View) (bool, error) {
			got = ""
			s := v.Settlement(func(string) bool { return true })
			for _, obstacle := range append(s.Errors, s.Awaited...) {
				if obstacle.Entity == "machine 0" {
					got = obstacle.Message
				}
			}
			return got == want, nil
		})
		if err != nil {
			t.Fatalf("the machine waits for %q, want %q: %v", got, want, err)
		}
	}
	const behind = "its SSH keys are not yet those of the model"
	setting := strings.Join([]string{"none", "# a comment", sshkeytest.First}, "\r\n")
	set := func(txn *state.Txn) error {
		return txn.ChangeSettings(map[string]string{"authorized-keys": setting}, nil)
	}

	catchUp(false, set) // an agent without the worker
	await("")
	catchUp(true, set)
	await(behind)

	h := host{make(chan []string), make(chan error)}
	workertest.Start(t, keyupdater.Run,
		keyupdater.Config{API: c.Dial("0").Machine(), Host: h, Logger: workertest.Logger()})
	workertest.Want(t, "the keys", <-h.keys, []string{sshkeytest.First})
	h.answers <- errors.New("the disk is full")
	await("cannot update the SSH keys: the disk is full")
	<-h.keys // it tries again by itself
	h.answers <- nil
	await("")

	catchUp(true, func(txn *state.Txn) error { return txn.AuthorizeKeys("0", []string{sshkeytest.Second}) })
	workertest.Want(t, "the keys", <-h.keys, []string{sshkeytest.First, sshkeytest.Second})
	await(behind)
	h.answers <- fmt.Errorf("no user: %w", errors.ErrUnsupported)
	await("")
}
