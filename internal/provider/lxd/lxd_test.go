package lxd_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/provider/lxd"
)

func TestSettingsWhileLXDIsDown(t *testing.T) {
	dir := t.TempDir()
	old := provider.Config{Settings: map[string]string{"lxd-dir": dir}}
	change := func(settings map[string]string) error {
		return lxd.Provider{}.Validate(provider.Config{Settings: settings}, &old)
	}
	must(t, change(map[string]string{"lxd-dir": dir, "logging-config": "<root>=DEBUG"}))
	wantError(t, change(map[string]string{"lxd-dir": dir, "image": "other"}), "cannot find LXD at "+dir)
	wantError(t, change(map[string]string{"lxd-dir": dir + "/other"}), "lxd-dir cannot be changed")
	wantError(t, change(map[string]string{"lxd-dir": "lxd"}), "must be an absolute path")
	must(t, change(map[string]string{"lxd-dir": dir, "firewall-mode": "none"}))
	wantError(t, change(map[string]string{"lxd-dir": dir, "firewall-mode": "off"}), "expected instance or none")
	wantError(t, change(map[string]string{"lxd-dir": dir, "enable-os-refresh-update": "no!"}), "true or false")

	// A value that an older release has stored does not block other changes.
	old.Settings["firewall-mode"] = "global"
	must(t, change(map[string]string{"lxd-dir": dir, "firewall-mode": "global", "logging-config": "<root>=DEBUG"}))
}

func TestCallToSilentDaemonCanBeCancelled(t *testing.T) {
	t.Chdir(t.TempDir()) // its whole path may be too long for a socket
	listener, err := net.Listen("unix", "unix.socket")
	must(t, err)
	defer listener.Close()
	t.Setenv("LXD_DIR", ".")
	cloud, err := lxd.Provider{}.Open(t.Context(), provider.Config{})
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := cloud.Instances(ctx)
		result <- err
	}()
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}
