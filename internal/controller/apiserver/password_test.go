package apiserver_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// controllerUser logs in to the controller's own socket.
func controllerUser(t *testing.T, c *controllertest.Controller) *rpc.Client {
	target := c.UserTarget()
	target.ModelUUID = ""
	conn, err := rpc.Dial(t.Context(), target)
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func setPassword(ctx context.Context, conn *rpc.Client, tag, password string) error {
	outcomes, err := params.SetUserPassword.Call(ctx, conn, params.PasswordChanges{
		Changes: []params.PasswordChange{{Tag: tag, Password: password}},
	})
	if err != nil {
		return err
	}
	return outcomes.Results[0].Err()
}

func TestNewPasswordEndsTheOtherSessions(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	c.Deploy("app", 1)
	changer, idle, unit := controllerUser(t, c), c.User(), c.Dial("app/0")
	stream, err := idle.Stream(ctx, "/log")
	must(t, err)
	defer stream.CloseNow()      //nolint:errcheck // the test is over
	_, _, err = stream.Read(ctx) // its opening message
	must(t, err)

	// This makes a backup too large for the sockets' buffers, so its download is under way until it is read.
	noise := make([]byte, 24<<20)
	rand.Read(noise)
	c.AddCharm("large", controllertest.Files{"noise": string(noise)})
	download, err := changer.HTTP(ctx, http.MethodGet, "/backup", nil, nil)
	must(t, err)
	defer download.Close()

	old := c.UserTarget()
	c.AdminPassword = "a new: pässword"
	must(t, setPassword(ctx, changer, "user-admin", c.AdminPassword))

	select {
	case <-idle.Broken():
	case <-ctx.Done():
		t.Fatal("an idle session has not ended")
	}
	if _, _, err := stream.Read(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("the log stream has not ended: %v", err)
	}
	if _, err := io.Copy(io.Discard, download); err == nil {
		t.Error("a download has carried on to its end")
	}
	_, err = rpc.Dial(ctx, old)
	wantError(t, "a login with the old password", err, rpc.Unauthorized)

	_, err = params.ListModels.Call(ctx, changer, rpc.None{})
	must(t, err)
	_, err = unit.Unit().Read(ctx)
	must(t, err)
	backup, err := controllerUser(t, c).HTTP(ctx, http.MethodGet, "/backup", nil, nil)
	must(t, err)
	backup.Close()
}

// The watch that drops a session runs a moment after the change, so the state layer must refuse the session too.
func TestEndedLoginStaysEnded(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	first, err := c.State.LogInUser("admin", c.AdminPassword)
	must(t, err)
	second, err := c.State.LogInUser("admin", c.AdminPassword)
	must(t, err)
	for _, password := range []string{c.AdminPassword, "another", c.AdminPassword} {
		must(t, first.SetPassword(ctx, "admin", password))
		wantError(t, "a call of the other login", second.Check(), rpc.Unauthorized)
		wantError(t, "a late change by the other login", second.SetPassword(ctx, "admin", "late"), rpc.Unauthorized)
	}
	c.User()
}

func TestRefusedPasswordChangesNothing(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	changer, other := controllerUser(t, c), c.User()
	for _, test := range []struct {
		tag, password string
		want          error
	}{
		{"user-admin", "", rpc.NotValid},
		{"user-admin", strings.Repeat("x", 73), rpc.NotValid},
		{"user-bob", "password", rpc.NotFound},
		{"machine-0", "password", rpc.BadRequest},
	} {
		wantError(t, fmt.Sprint(test), setPassword(ctx, changer, test.tag, test.password), test.want)
	}
	_, err := params.Ping.Call(ctx, other, rpc.None{})
	must(t, err)

	// A change that the store did not confirm may have been made, so the client must try again.
	c.State.Store().Intercept(func(func() error) error { return store.ErrNoQuorum })
	wantError(t, "an unconfirmed change", setPassword(ctx, changer, "user-admin", "password"), rpc.TryAgain)
}

func TestMigrationCanBeGivenTheTargetsNewPassword(t *testing.T) {
	t.Parallel()
	source, target, ctx := controllertest.New(t), controllertest.New(t), t.Context()
	source.StartMigration(target, time.Minute)
	source.SetPhase(api.PhaseImport)
	must(t, setPassword(ctx, controllerUser(t, target), "user-admin", "the new one"))

	user := controllerUser(t, source)
	for _, step := range []struct {
		password string
		want     error
	}{{"the new one", nil}, {target.AdminPassword, rpc.NotValid}} {
		_, err := params.Migrate.Call(ctx, user, params.MigrateArgs{
			ModelUUID: source.Model.UUID, Target: target.Location(), Password: step.password, Timeout: time.Minute,
		})
		wantError(t, "a repeated request", err, step.want)
		plan, err := source.Model.MigrationPlan()
		must(t, err)
		if plan.Password != "the new one" {
			t.Errorf("after a request with %q, the migration has %q", step.password, plan.Password)
		}
	}
}
