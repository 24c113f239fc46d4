//go:build real

package lxd_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/provider/lxd"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

func TestRealProvider(t *testing.T) {
	lxdtest.Run(t, func(d *lxdtest.Daemon) {
		for _, test := range []struct {
			name string
			run  func(*testing.T, *lxdtest.Daemon)
		}{
			{"conforms", testConforms},
			{"refusals", testRefusals},
			{"images and constraints", testImagesAndConstraints},
			{"what is not ours", testForeign},
			{"rules follow the container", testRulesFollow},
			{"profiles", testProfiles},
			{"a second container", testSecondContainer},
			{"removal during a start", testRemovalDuringStart},
			{"asynchronous network changes", testAsynchronous},
		} {
			t.Run(test.name, func(t *testing.T) {
				before := d.Inventory(t)
				t.Cleanup(func() { wantEqual(t, "what LXD has", d.Inventory(t), before) })
				test.run(t, d)
			})
		}
	})
}

func testConforms(t *testing.T, _ *lxdtest.Daemon) {
	providertest.Suite{Provider: lxd.Provider{}, Settings: map[string]string{"image": lxdtest.Busybox}}.Run(t)
}

func testRefusals(t *testing.T, d *lxdtest.Daemon) {
	validate := func(key, value string) error { return lxd.Provider{}.Validate(config(key, value), nil) }
	wantError(t, validate("image", "nothing"), `LXD has no image "nothing": add it with "lxc image copy`)
	wantError(t, validate("image", "abc123"), `LXD has no image "abc123"`)
	wantError(t, validate("lxd-dir", t.TempDir()), "install and start it")

	dead := filepath.Join(d.Dir, "dead")
	must(t, os.Mkdir(dead, 0o755))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dead, "unix.socket")})
	must(t, err)
	listener.SetUnlinkOnClose(false)
	must(t, listener.Close())
	wantError(t, validate("lxd-dir", dead), "check that its daemon is running")

	const nobody = 65534
	must(t, errors.Join(syscall.Setegid(nobody), syscall.Seteuid(nobody)))
	err = validate("image", lxdtest.Busybox)
	must(t, errors.Join(syscall.Seteuid(0), syscall.Setegid(0)))
	wantError(t, err, "usermod -aG lxd")

	d.LXC(t, "profile", "device", "remove", "default", "root")
	wantError(t, validate("image", lxdtest.Busybox), "lxd init --auto")
	d.LXC(t, "profile", "device", "add", "default", "root", "disk", "path=/", "pool=default")
}

func testImagesAndConstraints(t *testing.T, d *lxdtest.Daemon) {
	m := newModel(t, "")
	_, err := m.try(provider.StartParams{Base: "busybox@1"})
	wantError(t, err, `LXD has no image "busybox@1"`)

	fingerprint := d.LXC(t, "image", "list", "--format=csv", "--columns=f")
	d.LXC(t, "image", "alias", "create", "busybox@1", fingerprint)
	must(t, lxd.Provider{}.Validate(config("image", fingerprint), nil))
	for want, cons := range map[string]provider.Constraints{
		"arch=s390x cannot be met": {Arch: "s390x"},
		"cores=9999 cannot be met": {Cores: 9999},
		"starts only containers":   {VirtType: "virtual-machine"},
	} {
		_, err := m.try(provider.StartParams{Base: "busybox@1", Constraints: cons})
		wantError(t, err, want)
	}

	instance, err := m.try(provider.StartParams{
		Base: "busybox@1", Constraints: provider.Constraints{Cores: 1, Mem: 256, RootDisk: 1024},
	})
	must(t, err)
	wantEqual(t, "the base", instance.Base, "busybox@1")
	wantEqual(t, "the hardware", instance.Hardware, provider.Hardware{
		Arch: runtime.GOARCH, Cores: 1, Mem: 256, RootDisk: 1024,
	})
}

func testForeign(t *testing.T, d *lxdtest.Daemon) {
	m := newModel(t, lxdtest.Busybox)
	name := m.RequiredProfiles()[1]

	// What has our names but not our tag is neither used nor deleted.
	d.LXC(t, "network", "acl", "create", name)
	d.LXC(t, "init", "--empty", "--no-profiles", "--storage=default", name+"-1")
	_, err := m.try(provider.StartParams{})
	wantError(t, err, "that does not belong to this model")
	wantError(t, m.StopInstance(t.Context(), name+"-1"), "that does not belong to this model")
	must(t, m.Destroy(t.Context()))
	d.LXC(t, "network", "acl", "delete", name)

	// A second network device in the default profile would get round the firewall.
	d.LXC(t, "profile", "device", "add", "default", "spare", "nic", "network=lxdbr0", "name=eth1")
	ours := m.start()
	devices := strings.Fields(d.LXC(t, "exec", ours.ID, "ls", "/sys/class/net"))
	wantEqual(t, "the container's devices", strings.Join(devices, " "), "eth0 lo")
	d.LXC(t, "profile", "device", "remove", "default", "spare")

	// Nor is a container ours for having the model's profile.
	d.LXC(t, "profile", "add", name+"-1", name)
	listed, err := m.Instances(t.Context())
	must(t, err)
	wantEqual(t, "the instances", fmt.Sprint(listed), fmt.Sprint([]provider.Instance{ours}))
	wantError(t, m.Destroy(t.Context()), "cannot delete the profile "+name)
	d.LXC(t, "delete", name+"-1")
}

func testRulesFollow(t *testing.T, d *lxdtest.Daemon) {
	m := newModel(t, lxdtest.Busybox)
	instance, acl := m.start(), m.RequiredProfiles()[1]
	web := provider.Rule{Protocol: "tcp", From: 80, To: 80, Source: "0.0.0.0/0"}
	stale := provider.Rule{Protocol: "tcp", From: 80, To: 80}
	want := func(rule provider.Rule) {
		t.Helper()
		rules, err := m.Rules(t.Context())
		must(t, err)
		wantEqual(t, "the rules", fmt.Sprint(rules), fmt.Sprint(map[string][]provider.Rule{"0": {rule}}))
	}
	d.LXC(t, "network", "acl", "rule", "add", acl, "ingress", "action=allow", "protocol=tcp", "destination_port=2222")
	wantError(t, m.SetRules(t.Context(), "0", []provider.Rule{stale}), "has no source")
	must(t, m.SetRules(t.Context(), "0", []provider.Rule{web, web}))
	want(web)

	// The range that release 0.1.0 wrote is replaced before the host changes to a driver that refuses it.
	addRangeRule(t, d, acl)
	want(web)
	wantEqual(t, "that the range is left", strings.Contains(d.LXC(t, "network", "acl", "show", acl), ".254\n"), false)

	// Its address may go to another container, so no rule may keep it.
	d.LXC(t, "stop", "--force", instance.ID)
	listed, err := m.Instances(t.Context())
	must(t, err)
	wantEqual(t, "the state", listed[0].State, "stopped")
	want(stale)
	must(t, m.SetRules(t.Context(), "0", []provider.Rule{web}))
	want(web)
	shown := d.LXC(t, "network", "acl", "show", acl)
	if strings.Contains(shown, "destination: ") || !strings.Contains(shown, `"2222"`) {
		t.Errorf("want the operator's rule, and none for the address, in:\n%s", shown)
	}
}

func testProfiles(t *testing.T, d *lxdtest.Daemon) {
	m := newModel(t, lxdtest.Busybox)
	instance := m.start()
	set := func(revision int, key, value string) error {
		return m.SetProfiles(t.Context(), instance.ID, []provider.Profile{
			{Name: m.ProfileName("web", revision), Config: map[string]string{key: value}},
		})
	}
	exists := func(revision int) bool { return strings.Contains(d.Inventory(t), m.ProfileName("web", revision)) }

	for _, colour := range []string{"red", "green"} { // an application may be removed, and its name used again
		must(t, set(1, "environment.COLOUR", colour))
		wantEqual(t, "COLOUR", d.LXC(t, "exec", instance.ID, "--", "sh", "-c", "echo $COLOUR"), colour)
	}
	wantError(t, set(2, "no.such.key", "1"), "no.such.key")
	wantEqual(t, "that the old profile exists", exists(1), true)
	must(t, set(3, "environment.COLOUR", "blue"))
	wantEqual(t, "that the old profile exists", exists(1), false)
	must(t, m.StopInstance(t.Context(), instance.ID))
	wantEqual(t, "that the last profile exists", exists(3), false)
}

func testSecondContainer(t *testing.T, d *lxdtest.Daemon) {
	m := newModel(t, lxdtest.Busybox)
	first, name := m.start(), m.RequiredProfiles()[1]
	keys := func() string {
		return d.LXC(t, "profile", "get", name, "boot.autostart") + " " +
			d.LXC(t, "profile", "get", name, "security.nesting")
	}
	wantEqual(t, "autostart and nesting", keys(), "true true")

	// An operator's edit to the profile stays, and a key that an older release did not set is added.
	d.LXC(t, "profile", "set", name, "boot.autostart=false", "security.nesting=")
	second, err := m.try(provider.StartParams{Machine: "1"})
	must(t, err)
	wantEqual(t, "autostart and nesting", keys(), "false true")

	// If the kernel has br_netfilter, as with Docker, the ACL also filters the traffic within a bridge.
	d.LXC(t, "exec", first.ID, "--", "sh", "-c", "echo hello >/tmp/index.html; httpd -p 80 -h /tmp")
	wantEqual(t, "the page", d.LXC(t, "exec", second.ID, "--", "wget", "-qO-", first.Addresses[0]), "hello")
}

// A start is cancelled as LXD receives each of its slow requests, all of which LXD carries out regardless.
func testRemovalDuringStart(t *testing.T, d *lxdtest.Daemon) {
	for _, test := range []struct {
		request  string
		stopOnly bool // remove the machine before its model
	}{
		{request: "POST /1.0/networks"},
		{request: "POST /1.0/instances"},
		{request: "POST /1.0/instances", stopOnly: true},
		{request: "PUT /1.0/instances/plenum-"},
	} {
		before := d.Inventory(t)
		ctx, cancel := context.WithCancel(t.Context())
		cfg := config("image", lxdtest.Busybox)
		cfg.Settings["lxd-dir"] = proxy(t, d, func(r *http.Request) {
			if strings.HasPrefix(r.Method+" "+r.URL.Path, test.request) {
				cancel()
			}
		})
		cloud, err := lxd.Provider{}.Open(t.Context(), cfg)
		must(t, err)
		_, err = cloud.StartInstance(ctx, provider.StartParams{Machine: "0", Binaries: t.TempDir()})
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("a start that was cancelled at %s gave %v", test.request, err)
		}
		if test.stopOnly {
			container := cloud.(providertest.Cloud).RequiredProfiles()[1] + "-0"
			must(t, cloud.StopInstance(t.Context(), container))
			wantEqual(t, "that the container exists", strings.Contains(d.Inventory(t), container), false)
		}
		must(t, cloud.Destroy(t.Context()))
		wantEqual(t, "what LXD has after "+test.request, d.Inventory(t), before)
	}
}

// proxy returns a directory with a socket that leads to LXD. It shows each request to see, and then passes the
// request on even if its sender has gone.
func proxy(t *testing.T, d *lxdtest.Daemon, see func(*http.Request)) (dir string) {
	return serve(t, d, forward(t, see))
}

func forward(t *testing.T, see func(*http.Request)) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			see(r.In)
			r.SetURL(&url.URL{Scheme: "http", Host: "lxd"})
			r.Out = r.Out.WithContext(context.WithoutCancel(t.Context()))
		},
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(os.Getenv("LXD_DIR"), "unix.socket"))
		}},
	}
}

func serve(t *testing.T, d *lxdtest.Daemon, handler http.Handler) (dir string) {
	dir, err := os.MkdirTemp(d.Dir, "proxy")
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "unix.socket"))
	must(t, err)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }() // until it is closed
	t.Cleanup(func() { must(t, server.Close()) })
	return dir
}

// model is a new model's cloud, which is destroyed when the test ends.
type model struct {
	providertest.Cloud
	t *testing.T
}

func config(key, value string) provider.Config {
	return provider.Config{ModelUUID: uuid.NewString(), Settings: map[string]string{key: value}}
}

func newModel(t *testing.T, image string) model {
	return openModel(t, config("image", image))
}

func openModel(t *testing.T, cfg provider.Config) model {
	cloud, err := lxd.Provider{}.Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, cloud.Destroy(context.WithoutCancel(t.Context()))) })
	return model{cloud.(providertest.Cloud), t}
}

// try starts an instance for machine 0 or the given one, with an agent that does nothing.
func (m model) try(params provider.StartParams) (provider.Instance, error) {
	params.Machine, params.Binaries = cmp.Or(params.Machine, "0"), m.t.TempDir()
	for _, name := range []string{"plenumd", "plenum-hook"} {
		must(m.t, os.WriteFile(filepath.Join(params.Binaries, name), []byte("#!/bin/sh\n"), 0o755))
	}
	return m.StartInstance(m.t.Context(), params)
}

func (m model) start() provider.Instance {
	m.t.Helper()
	instance, err := m.try(provider.StartParams{})
	must(m.t, err)
	return instance
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
