package client_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// account is a client's home, and a fake controller that checks the password.
type account struct {
	t        *testing.T
	home     home.Home
	fake     *clienttest.Controller
	password atomic.Value // the controller's
}

func newAccount(t *testing.T) *account {
	a := &account{t: t, home: home.Home(t.TempDir()), fake: clienttest.NewController(t)}
	must(t, a.home.Save(a.fake.Record("a"), true))
	a.password.Store("password")
	clienttest.Handle(a.fake, rpc.Login, func(login rpc.LoginParams) (rpc.LoginResult, error) {
		if login.Password != a.password.Load() {
			return rpc.LoginResult{}, rpc.Unauthorized
		}
		return rpc.LoginResult{}, nil
	})
	return a
}

func (a *account) session() *client.Session {
	s, err := client.FindController(a.home, &clienttest.Report{}, "a")
	must(a.t, err)
	a.t.Cleanup(s.Disconnect)
	return s
}

// change runs a change of the password. Unless the controller replies, the command is interrupted during the call.
func (a *account) change(password string, commits, replies bool) error {
	ctx, interrupt := context.WithCancel(a.t.Context())
	defer interrupt()
	clienttest.Handle(a.fake, params.SetUserPassword, func(args params.PasswordChanges) (params.Outcomes, error) {
		if commits {
			a.password.Store(args.Changes[0].Password)
		}
		if !replies {
			interrupt()
			return params.Outcomes{}, errors.New("too late")
		}
		return params.Outcomes{Results: []params.Outcome{{}}}, nil
	})
	return a.session().ChangePassword(ctx, password)
}

func (a *account) wantRecorded(password string, pending ...string) {
	a.t.Helper()
	c, err := a.home.Controller("a")
	must(a.t, err)
	if c.Password != password || !slices.Equal(c.PendingPasswords, pending) {
		a.t.Fatalf("the client has %q and %q, want %q and %q", c.Password, c.PendingPasswords, password, pending)
	}
}

func (a *account) logIn() {
	a.t.Helper()
	_, err := a.session().Connect(a.t.Context())
	must(a.t, err)
}

func TestInterruptedPasswordChangeLocksNobodyOut(t *testing.T) {
	a := newAccount(t)
	wantError(t, a.change("made", true, false), "run the command again")
	a.wantRecorded("password", "made")
	a.logIn()
	a.wantRecorded("made")

	wantError(t, a.change("late", false, false), "run the command again")
	wantError(t, a.change("lost", false, false), "run the command again")
	a.logIn()
	a.wantRecorded("made", "lost", "late")
	a.password.Store("late") // the controller gets to an earlier call at last
	a.logIn()
	a.wantRecorded("late", "lost")

	wantError(t, a.change("again", true, false), "run the command again")
	must(t, a.change("again", true, true))
	a.wantRecorded("again")
}

func TestPasswordThatAnotherClientSetCanBeRecorded(t *testing.T) {
	a := newAccount(t)
	a.password.Store("from elsewhere")
	if err := a.change("a guess", true, true); !errors.Is(err, rpc.Unauthorized) {
		t.Fatalf("got %v", err)
	}
	a.wantRecorded("password")
	must(t, a.change("from elsewhere", true, true))
	a.wantRecorded("from elsewhere")
}

func TestRefusedPasswordIsForgotten(t *testing.T) {
	a := newAccount(t)
	for refusal, want := range map[error]string{rpc.NotValid: "not valid", rpc.NotImplemented: "upgrade-controller"} {
		clienttest.Answer(a.fake, params.SetUserPassword, params.Outcomes{}, refusal)
		wantError(t, a.session().ChangePassword(t.Context(), "new"), want)
		a.wantRecorded("password")
	}
}

func TestRunningCommandFollowsANewPassword(t *testing.T) {
	a := newAccount(t)
	running := a.session()
	_, err := running.Connect(t.Context())
	must(t, err)
	must(t, a.change("new", true, true))
	running.Disconnect()
	_, err = running.Connect(t.Context())
	must(t, err)

	// recover-controller tries a password of its own, and must not be told that it works because the recorded one does.
	trial := a.session()
	trial.Controller.Password = "not yet set"
	if _, err := trial.Connect(t.Context()); !errors.Is(err, rpc.Unauthorized) {
		t.Fatalf("got %v", err)
	}
}
