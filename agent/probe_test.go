package agent_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
)

func waitForStatus(t *testing.T, mux *http.ServeMux, path string, want int) (body string) {
	t.Helper()
	for tick, timeout := time.Tick(5*time.Millisecond), time.After(time.Minute); ; {
		status, body := get(mux, path)
		if status == want {
			return body
		}
		select {
		case <-tick:
		case <-timeout:
			t.Fatalf("%s gives %d, want %d: %s", path, status, want, body)
		}
	}
}

// notifySocket stands where systemd would, and asks for a watchdog message every 10ms.
type notifySocket struct {
	t    *testing.T
	conn net.PacketConn
}

func listenAsSystemd(t *testing.T) notifySocket {
	t.Chdir(t.TempDir()) // for a short socket path
	conn, err := net.ListenPacket("unixgram", "notify")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	t.Setenv("NOTIFY_SOCKET", "notify")
	t.Setenv("WATCHDOG_USEC", "20000")
	t.Setenv("WATCHDOG_PID", "")
	return notifySocket{t, conn}
}

// next returns the next message, or "" if none comes in time.
func (s notifySocket) next(patience time.Duration) string {
	s.t.Helper()
	buf := make([]byte, 64)
	_ = s.conn.SetDeadline(time.Now().Add(patience))
	n, _, err := s.conn.ReadFrom(buf)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatal(err)
	}
	return string(buf[:max(n, 0)])
}

// want expects a message, and skips any watchdog messages before it.
func (s notifySocket) want(want string) {
	s.t.Helper()
	got := s.next(time.Minute)
	for got == "WATCHDOG=1" && want != got {
		got = s.next(time.Minute)
	}
	if got != want {
		s.t.Fatalf("systemd was told %q, want %s", got, want)
	}
}

func TestSystemdHearsReadyOnlyWhenEveryWorkerIs(t *testing.T) {
	systemd, listening := listenAsSystemd(t), make(chan struct{})
	server := engine.Serve(engine.Fixed(0), func(ctx context.Context, _ int, ready func()) error {
		<-listening
		ready()
		<-ctx.Done()
		return nil
	})
	cache := engine.Policy{Optional: true}.Decorate(failing(errors.New("no cache")))
	_, stop := startAgent(t, optionsFor(t, dependency.Manifolds{"server": server, "cache": cache}))

	systemd.want("WATCHDOG=1") // and not yet READY
	close(listening)
	systemd.want("READY=1")
	stopped := make(chan error)
	go func() { stopped <- stop() }()
	systemd.want("STOPPING=1")
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestMissedHeartbeatFailsHealthzAndStarvesTheWatchdog(t *testing.T) {
	systemd, deadlock := listenAsSystemd(t), make(chan struct{})
	consumer := engine.Policy{Heartbeat: time.Millisecond}.Decorate(manifoldOf(func(ctx context.Context) error {
		<-deadlock
		defer engine.Park(ctx, "waiting for a message")()
		<-ctx.Done()
		return nil
	}))
	opts := optionsFor(t, dependency.Manifolds{"consumer": consumer})
	opts.Mux = http.NewServeMux()
	handle, stop := startAgent(t, opts)
	systemd.want("READY=1")

	timeout := time.Now().Add(time.Minute)
	for systemd.next(200*time.Millisecond) != "" || handle.Snapshot().Healthy() == nil {
		if time.Now().After(timeout) {
			t.Fatal("the watchdog is still being fed")
		}
	}
	body := waitForStatus(t, opts.Mux, "/healthz", http.StatusServiceUnavailable)
	if !strings.Contains(body, "consumer") {
		t.Errorf("/healthz does not name the worker: %s", body)
	}

	close(deadlock)
	waitForStatus(t, opts.Mux, "/healthz", http.StatusOK)
	systemd.want("WATCHDOG=1")
	if err := stop(); err != nil {
		t.Error(err)
	}
}
