package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// newSession returns a session with the current model of a new fake controller, which is named "a".
func newSession(t *testing.T) (*client.Session, *clienttest.Controller, *clienttest.Report) {
	h, fake, report := home.Home(t.TempDir()), clienttest.NewController(t), &clienttest.Report{}
	must(t, h.Save(fake.Record("a"), true))
	s, err := client.FindModel(t.Context(), h, report, "")
	must(t, err)
	t.Cleanup(s.Disconnect)
	return s, fake, report
}

func TestUnknownModelIsLookedUpOnce(t *testing.T) {
	s, fake, report := newSession(t)
	fake.SetModels("m10", "m2")
	_, err := client.FindModel(t.Context(), s.Home, report, "a:m3")
	wantError(t, err, "m2, m10")
	_, err = client.FindModel(t.Context(), s.Home, report, "a:admin/m2")
	must(t, err)

	fake.Stop()
	found, err := client.FindModel(t.Context(), s.Home, report, "m2")
	must(t, err)
	if found.ModelUUID != "m2-uuid" {
		t.Errorf("found %q", found.ModelUUID)
	}
}

func TestOnlyAnUnreachableControllerIsAnOutage(t *testing.T) {
	s, fake, _ := newSession(t)
	clienttest.Answer(fake, rpc.Login, rpc.LoginResult{}, rpc.Unauthorized)
	if _, err := s.Connect(t.Context()); !errors.Is(err, rpc.Unauthorized) || client.IsOutage(err) {
		t.Errorf("a refused login gave %v", err)
	}
	fake.Stop()
	if _, err := s.Connect(t.Context()); !client.IsOutage(err) {
		t.Errorf("a closed port gave %v", err)
	}
}

func TestSessionFollowsAMigratedModel(t *testing.T) {
	s, source, report := newSession(t)
	target := clienttest.NewController(t)
	clienttest.Answer(source, rpc.Login, rpc.LoginResult{}, &rpc.Redirect{UUID: "b-uuid", Name: "b"})
	_, err := s.Connect(t.Context())
	wantError(t, err, "no login")

	must(t, s.Home.Save(target.Record("b"), false))
	_, err = s.Connect(t.Context())
	must(t, err)
	if s.Controller.Name != "b" || !strings.Contains(report.String(), `moved from "a" to "b"`) {
		t.Errorf("the session is with %q, and reported %q", s.Controller.Name, report)
	}
}

func TestAwaitSettledOutlastsAnOutage(t *testing.T) {
	s, fake, _ := newSession(t)
	var calls int
	clienttest.Handle(fake, params.Wait, func(params.WaitArgs) (params.Settlement, error) {
		calls++
		if calls == 1 {
			return params.Settlement{}, rpc.TryAgain
		}
		failure := params.Obstacle{Entity: "unit a/0", Message: `hook failed: "install"`, Stderr: "one\ntwo\n"}
		return params.Settlement{Errors: []params.Obstacle{failure}}, nil
	})
	wantError(t, s.AwaitSettled(t.Context(), time.Minute), "unit a/0: hook failed: \"install\"\n  | one\n  | two")

	clienttest.Answer(fake, params.Wait, params.Settlement{}, nil)
	must(t, s.AwaitSettled(t.Context(), 0))
}

func TestDamagedBackupIsNotKept(t *testing.T) {
	model, fake, _ := newSession(t)
	fake.Mux.HandleFunc("/backup", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "not a zip") })
	s := model.ControllerSession()
	defer s.Disconnect()
	dir := t.TempDir()
	wantError(t, s.DownloadBackup(t.Context(), filepath.Join(dir, "b.zip")), "backup")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
}
