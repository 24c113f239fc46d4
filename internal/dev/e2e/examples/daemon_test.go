package examples_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
)

const daemonDir = docsDir + "/examples/daemon"

func TestDaemonSource(t *testing.T) {
	if lines := strings.Count(readAll(t, daemonDir+"/main.go"), "\n"); lines >= 60 {
		t.Errorf("the wiring has %d lines, and the tutorial says under 60", lines)
	}
	linked := goTool(t, daemonDir, "list", "-deps", ".")
	if heavy := regexp.MustCompile(`.*(etcd|cobra|lxd|internal/charm).*`).FindString(linked); heavy != "" {
		t.Errorf("the daemon links %s", heavy)
	}

	wantSamplesFrom(t, "framework/tutorial.md", daemonDir)
	wantSamplesFrom(t, "framework/reload.md", docsDir+"/examples/service")
}

// TestDaemon follows the tutorial.
func TestDaemon(t *testing.T) {
	d := startDaemon(t)
	snap := d.await("the store to fail", func(m map[string]engine.Status) bool {
		return m["store"].State == engine.Backoff && m["server"].State == engine.Missing
	})
	if why := snap.Why("server"); !strings.Contains(why.Root().Text, "cannot open the store") {
		t.Errorf("why server: %v", why)
	}

	old, lastWeek := d.path("notes/old"), time.Now().AddDate(0, 0, -7)
	d.check(errors.Join(os.Mkdir(d.path("draft"), 0o700), os.WriteFile(d.path("draft/old"), nil, 0o600)))
	d.check(os.Chtimes(d.path("draft/old"), lastWeek, lastWeek))
	d.check(os.Rename(d.path("draft"), d.path("notes")))
	d.check(d.client.Bounce(t.Context(), "", "store"))
	d.wantReply(http.MethodPut, d.notesURL()+"/todo", "milk", "200 ")
	d.wantReply(http.MethodPut, d.notesURL()+"/.draft", "", "400 a note's name")
	d.wantReply(http.MethodGet, d.notesURL()+"/old", "", "200 ")
	snap = d.await("the backup to fail", func(m map[string]engine.Status) bool {
		return m["backup"].State == engine.Backoff && m["expiry"].State == engine.Missing
	})
	if why := snap.Why("expiry"); why.Root().Manifold != "backup" {
		t.Errorf("why expiry: %v", why)
	}

	d.check(os.Mkdir(d.path("backups"), 0o700))
	d.check(d.client.Bounce(t.Context(), "", "backup"))
	d.await("the old note to expire", func(map[string]engine.Status) bool { _, err := os.Stat(old); return err != nil })
	if !strings.Contains(readAll(t, d.path("backups/*.zip")), "old") {
		t.Error("the backup lacks the note that was deleted")
	}

	d.configure("soon")
	snap = d.await("a bad edit to show", func(m map[string]engine.Status) bool { return m["settings"].Degraded != "" })
	d.wantReply(http.MethodGet, d.notesURL()+"/todo", "", "200 milk")
	d.configure("48h")
	after := d.await("a good edit", func(m map[string]engine.Status) bool { return m["settings"].Degraded == "" })
	for name, m := range after.Manifolds {
		if m.StartCount != snap.Manifolds[name].StartCount {
			t.Errorf("a new value of keep restarted %s", name)
		}
	}
	d.wantReply(http.MethodGet, d.notesURL()+"/todo", "", "200 milk")

	metrics := regexp.MustCompile(`http://\S+/metrics`).FindString(readAll(t, d.path("log")))
	d.wantReply(http.MethodGet, metrics, "", `notes_requests_total{code="200",engine="notes"} 4`)

	d.check(d.cmd.Process.Signal(syscall.SIGTERM))
	d.check(d.cmd.Wait())
	if _, err := os.Lstat(d.path("notes.sock")); err == nil {
		t.Error("the socket was left behind")
	}
}

type daemon struct {
	t      *testing.T
	dir    string
	cmd    *exec.Cmd
	client *introspect.Client
}

func startDaemon(t *testing.T) *daemon {
	dir, err := os.MkdirTemp("/tmp", "notes") // short enough for a socket
	d := &daemon{t: t, dir: dir}
	d.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	goTool(t, daemonDir, "build", "-buildvcs=false", "-o", d.path("daemon"), ".")
	d.configure("24h")

	log, err := os.Create(d.path("log"))
	d.check(err)
	defer log.Close()
	d.cmd, d.client = exec.CommandContext(t.Context(), d.path("daemon")), introspect.NewClient(d.path("notes.sock"))
	d.cmd.Dir, d.cmd.Stderr = dir, log
	d.check(d.cmd.Start())
	t.Cleanup(func() { _ = d.cmd.Wait() })
	return d
}

func (d *daemon) path(name string) string { return filepath.Join(d.dir, name) }

func (d *daemon) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// configure writes the shipped settings, with a free port and the given keep.
func (d *daemon) configure(keep string) {
	settings := strings.NewReplacer(":8080", ":0", "24h", keep).Replace(readAll(d.t, daemonDir+"/settings.json"))
	d.check(os.WriteFile(d.path("settings.new"), []byte(settings), 0o600))
	d.check(os.Rename(d.path("settings.new"), d.path("settings.json")))
}

func (d *daemon) await(what string, done func(map[string]engine.Status) bool) engine.Snapshot {
	d.t.Helper()
	for tick, timeout := time.Tick(20*time.Millisecond), time.After(time.Minute); ; {
		snap, err := d.client.Snapshot(d.t.Context(), "")
		if err == nil && done(snap.Manifolds) {
			return snap
		}
		select {
		case <-tick:
		case <-timeout:
			d.t.Fatalf("waited for %s (error %v); the daemon logged:\n%s", what, err, readAll(d.t, d.path("log")))
		}
	}
}

func (d *daemon) notesURL() string {
	snap := d.await("the server", func(m map[string]engine.Status) bool {
		return m["server"].State == engine.Started && m["listener"].Report != nil
	})
	return fmt.Sprint("http://", snap.Manifolds["listener"].Report["address"])
}

// wantReply makes a request, and looks for want in "STATUS BODY".
func (d *daemon) wantReply(method, url, body, want string) {
	d.t.Helper()
	req, err := http.NewRequestWithContext(d.t.Context(), method, url, strings.NewReader(body))
	d.check(err)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	d.check(err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	d.check(err)
	if got := fmt.Sprintf("%d %s", resp.StatusCode, reply); !strings.Contains(got, want) {
		d.t.Errorf("%s %s: want %q, got %s", method, url, want, got)
	}
}
