package e2e_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

const fixtureDir = "testdata/formats"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestStoredFormats runs today's programs on what each version has left on disk; see makeFixture.
func TestStoredFormats(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		t.Run("new", func(t *testing.T) { makeFixture(t, filepath.Join(fixtureDir, *newFixture+".tar.gz")) })
	}
	fixtures, err := os.ReadDir(fixtureDir)
	must(t, err)
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) { checkFixture(t, filepath.Join(fixtureDir, fixture.Name())) })
	}
}

func checkFixture(t *testing.T, path string) {
	c := e2etest.New(t)
	unpack(t, path, c.Home)
	h, file := home.Home(c.Home), filepath.Join(c.Scratch, fixtureBackup)
	must(t, os.Rename(filepath.Join(c.Home, fixtureBackup), file))
	was, err := h.Controller("")
	must(t, err)
	dataDir, machineDir := h.DataDir(was.Name), filepath.Join(h.LocalDir(), was.Models["default"], "machine-0")

	trial, err := supervisor.LastTrial(machineDir)
	must(t, err)
	wantEqual(t, "the last upgrade", trial, fixtureTrial)
	hosts, err := h.Hosts(was.Models["other"])
	must(t, err)
	wantEqual(t, "the enrolled host", hosts["7"], fixtureHost)
	must(t, h.ForgetHost(was.Models["other"], "7"))

	isFirstRelease := filepath.Base(path) == "0.1.0.tar.gz" // which had no hub, and no sizes of storage
	checkCluster(t, filepath.Join(c.Home, "cluster"), isFirstRelease)
	if !isFirstRelease {
		must(t, errors.Join(os.Remove(c.Hub), os.Rename(filepath.Join(c.Home, "hub"), c.Hub)))
		wantText(t, c.Run("info", "kettle"), "2/edge")
	}

	to := newPlace(t, h, was)
	to.moveAgent(filepath.Join(machineDir, "units", "unit-app-0"))
	to.moveAgent(filepath.Join(machineDir, "units", "unit-app-1"))
	to.moveAgent(machineDir)
	to.moveController(dataDir)
	start := func(kind, dir string) {
		output, err := c.Command(t.Context(), "plenumd", "start", kind, "--data-dir", dir).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	start("controller", dataDir)
	start("machine", machineDir)
	c.Run("start-controller")

	// The journal tells of the hook that was cut short, and the spool has what was not sent.
	awaitOutput(t, c, []string{"status"}, `hook failed: "config-changed"`)
	c.Do("resolved", "app/0")
	awaitOutput(t, c, []string{"metrics", "app/0"}, "plan=unsent")
	checkModel := func(word string) {
		t.Helper()
		wantEqual(t, "what the unit sees",
			c.Exec("app/0", `echo $(config-get word) $(state-get kept) $(leader-get shared) $(opened-ports) \
			$(relation-get -r "$(relation-ids ring)" from app/1) $(secret-get --label mine) \
			$(cat "$(resource-get site)" "$(storage-get -s data/0 location)/file")`),
			word+" 1.10 yes 80/tcp app/1 password: hunter2 #!/bin/sh stored")
		wantEqual(t, "the hooks that ran only once",
			c.Exec("app/0", "grep -c -e install -e meter-status-changed ran"), "2")
		wantText(t, c.Run(wholeLog...), "logged before")
		wantText(t, c.Run("offers"), "app")
		wantText(t, c.Run("show-secret", "users", "--reveal"), "sesame")
		wantText(t, c.Run("models"), "other")
		wantText(t, c.Run("operations"), "act")
		if !isFirstRelease {
			wantText(t, c.Run("status", "kettle"), "2/edge")
			wantText(t, c.Run("storage", "--format", "json"), `"size":3072`)
		}
	}
	checkModel("after")

	shutDown(t, dataDir)
	must(t, os.RemoveAll(dataDir))
	archive, err := backup.Open(file)
	must(t, err)
	defer archive.Close()
	must(t, controller.Dir(dataDir).Restore(t.Context(), archive, was.Password))
	to.moveController(dataDir)
	start("controller", dataDir)
	c.Run("start-controller")
	c.Wait()
	checkModel("before")
}

// checkCluster reads the files of a controller with three nodes. Only the first release kept the list of members with
// which a node had joined.
func checkCluster(t *testing.T, dir string, keepsMembers bool) {
	defer os.RemoveAll(dir)
	known, err := home.Home(dir).Controller("")
	must(t, err)
	peering, _, err := files.ReadJSON[store.Peering](filepath.Join(dir, "peering.json"))
	must(t, err)
	hasMembers := peering.Join["1"] == peering.Address && len(peering.Join) >= 2
	if len(known.Nodes()) != 3 || peering.Node != "1" || peering.Listen == "" || hasMembers != keepsMembers {
		t.Errorf("the client knows the nodes %+v, and one has the peering %+v", known.Nodes(), peering)
	}
}

// place is what a fixture cannot keep: its directory, its port, and certificates, which expire.
type place struct {
	t        *testing.T
	address  string
	certs    pki.Bundle
	replacer *strings.Replacer
}

// newPlace also moves the client there.
func newPlace(t *testing.T, h home.Home, c home.Controller) place {
	free := func() string { // below the ports that the kernel hands out, as a controller's is
		for port := 19000 + rand.IntN(500); ; port++ {
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err == nil && listener.Close() == nil {
				return listener.Addr().String()
			}
		}
	}
	certs, err := pki.New(c.UUID)
	must(t, err)
	p := place{t: t, address: free(), certs: certs}
	p.replacer = strings.NewReplacer(c.Addresses[0], p.address, c.LocalDir, h.LocalDir())
	c.Addresses, c.CACert, c.LocalDir = []string{p.address}, string(certs.CACert), h.LocalDir()
	must(t, h.Save(c, true))
	return p
}

func (p place) moveAgent(dir string) {
	a, err := agent.Open(dir)
	must(p.t, err)
	must(p.t, a.Change(func(c *agent.Config) {
		c.APIAddresses, c.CACert = []string{p.address}, string(p.certs.CACert)
	}))
}

func (p place) moveController(dir string) {
	p.moveAgent(dir)
	must(p.t, os.WriteFile(controller.Dir(dir).CertFile(), p.certs.Server, 0o600))
	must(p.t, os.WriteFile(filepath.Join(dir, "ca.key"), p.certs.CAKey, 0o600))
	moved := errors.New("moved")
	config := store.Config{
		Dir:         filepath.Join(dir, "store"),
		Logger:      loggo.NewContext(loggo.CRITICAL).GetLogger(""),
		Conversions: state.Conversions,
	}
	if err := store.Run(p.t.Context(), config, func(s *store.Store) error {
		var records bytes.Buffer
		if err := s.Dump().Write(&records); err != nil {
			return err
		}
		if err := s.Load(p.t.Context(), strings.NewReader(p.replacer.Replace(records.String()))); err != nil {
			return err
		}
		return moved
	}); !errors.Is(err, moved) {
		p.t.Fatal(err)
	}
}

func unpack(t *testing.T, path, dir string) {
	data, err := os.ReadFile(path)
	must(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		content, err := io.ReadAll(archive)
		must(t, err)
		to := filepath.Join(dir, header.Name)
		must(t, os.MkdirAll(filepath.Dir(to), 0o700))
		must(t, os.WriteFile(to, content, os.FileMode(header.Mode)))
	}
}
