package hosts_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	bootstrapFirst = "bootstrap --data-dir home/controllers/c"
	prepareFirst   = "prepare-restore --data-dir home/controllers/c"
	destroyFirst   = "destroy --data-dir home/controllers/c --last-node"
)

func TestBootstrapRecordsTheController(t *testing.T) {
	f := newFixture(t)
	f.must(f.tryBootstrap("local"))
	f.wantCommands(bootstrapFirst)
	want := f.fake.Record("c")
	want.Cloud, want.LocalDir, want.Password = "local", f.home.LocalDir(), f.request().AdminPassword
	f.same(f.record(), want)

	f.wantError(f.tryBootstrap("local"), "already exists")
	f.wantCommands()
	f.same(f.record(), want)
}

func TestFailedBootstrapIsUndone(t *testing.T) {
	f := newFixture(t)
	f.write("fail-bootstrap", "")
	f.wantError(f.tryBootstrap("local"), `cannot bootstrap "c": bootstrap went wrong`)
	f.wantCommands(bootstrapFirst, destroyFirst)
	f.wantEmptyHome()
}

func TestBootstrapOverSSH(t *testing.T) {
	f := newFixture(t)
	f.must(f.tryBootstrap("manual/me@server.invalid"))
	f.wantCommands("ssh probe", "ssh install")
	f.same(f.record().Host, remote.SSH{User: "me", Host: "server.invalid"})
}

func TestStartController(t *testing.T) {
	f := newFixture(t)
	s := f.bootstrap("local")
	f.same(hosts.Diagnose(t.Context(), s), `if it stays down, run "plenum start-controller c"`)
	f.fake.SetModels("new")
	machines := filepath.Join(f.home.LocalDir(), "new-uuid")
	f.must(os.MkdirAll(filepath.Join(machines, "machine-0", "bin"), 0o700))
	f.write("home/machines/new-uuid/machine-0/bin/plenumd", fakeDaemon)
	f.must(os.Mkdir(filepath.Join(machines, "machine-1"), 0o700)) // still being provisioned

	f.must(hosts.StartController(t.Context(), s, time.Minute))
	f.wantCommands(
		"start controller --data-dir home/controllers/c",
		"start machine --data-dir home/machines/new-uuid/machine-0",
	)
}

func (f fixture) destroy(opts hosts.DestroyOptions) error {
	s, err := hosts.FindToDestroy(f.Context(), f.home, f.report, "c")
	f.must(err)
	defer s.Disconnect()
	return hosts.DestroyController(f.Context(), s, opts)
}

func TestDestroyStopsAtARefusalOrACloudFailure(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("local")
	f.fake.SetModels("default")
	clienttest.Answer(f.fake, params.DestroyController, rpc.None{}, errors.New("a model has machines"))
	f.wantError(f.destroy(hosts.DestroyOptions{}), "without --destroy-all-models: a model has machines")

	clienttest.Answer(f.fake, params.DestroyController, rpc.None{}, nil)
	failed := rpc.Box[params.Removal]{Value: params.Removal{Error: "the cloud is down"}}
	clienttest.Answer(f.fake, params.WatchRemoval, failed, nil)
	f.wantError(f.destroy(hosts.DestroyOptions{AllModels: true, Timeout: time.Minute}), "the cloud is down")
	f.wantCommands()
	f.same(f.record().UUID, "c-uuid")
}

func TestDestroyUsesForceAfterAHookFails(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("local")
	f.must(f.home.RecordHost("default-uuid", "0", home.Host{SSH: remote.SSH{Host: "server.invalid"}}))
	f.fake.SetModels("default")
	var removal params.Removal
	removal.Errors = []params.Obstacle{{Entity: "unit a/0", Message: "hook failed"}}
	clienttest.Handle(f.fake, params.DestroyController, func(args params.DestroyControllerArgs) (rpc.None, error) {
		removal.Gone = args.Force
		return rpc.None{}, nil
	})
	clienttest.Handle(f.fake, params.WatchRemoval, func(rpc.Box[params.Entity]) (rpc.Box[params.Removal], error) {
		return rpc.Box[params.Removal]{Value: removal}, nil
	})
	f.must(f.destroy(hosts.DestroyOptions{AllModels: true, Timeout: time.Minute}))
	f.wantReport("by force: unit a/0: hook failed")
	f.wantCommands("ssh uninstall", destroyFirst)
	f.wantEmptyHome()
}

func TestUnreachableHostIsForgottenOnlyWithForce(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("manual/server.invalid")
	f.fake.Stop()
	f.write("fail-uninstall", "")
	f.wantError(f.destroy(hosts.DestroyOptions{}), "add --force")
	f.same(f.record().UUID, "c-uuid")

	f.must(f.destroy(hosts.DestroyOptions{Force: true}))
	f.wantReport(service.Controller.UninstallCommand())
	f.wantEmptyHome()
}

// backup writes a backup of the controller "c", and returns its path.
func (f fixture) backup() string {
	var data bytes.Buffer
	w := backup.NewWriter(&data)
	entries := []string{backup.Records}
	for _, name := range backup.Files {
		entries = append(entries, backup.FilesDir+name)
	}
	for _, name := range entries {
		f.must(w.Add(name, func(io.Writer) error { return nil }))
	}
	f.must(w.Finish(backup.Manifest{Controller: f.identity(), Cloud: "local"}))
	f.write("backup.zip", data.String())
	return filepath.Join(f.dir, "backup.zip")
}

func TestRestoreReplacesOnlyALostController(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("local")
	before, opts := f.record(), hosts.RestoreOptions{File: f.backup()}
	restore := func() error { return hosts.Restore(t.Context(), f.home, f.report, opts) }
	clienttest.Answer(f.fake, rpc.Login, rpc.LoginResult{}, rpc.Unauthorized)
	f.wantError(restore(), "still running")
	f.fake.Stop()
	f.wantError(restore(), "still has data")
	f.wantCommands()

	opts.Replace = true
	f.must(restore())
	f.wantCommands("check-backup backup.zip", prepareFirst, bootstrapFirst)
	f.same(f.request(), params.Bootstrap{Backup: opts.File, Prepared: true, AdminPassword: before.Password})
	f.same(f.record(), before)
}

func TestRestoreChecksTheBackupBeforeItDestroysAnything(t *testing.T) {
	f := newFixture(t)
	opts := hosts.RestoreOptions{File: f.backup()}
	f.fake.Stop()
	empty := clienttest.NewController(t)
	empty.SetModels()
	clienttest.Answer(empty, params.DestroyController, rpc.None{}, nil)
	other := empty.Record("c")
	other.UUID = "another"
	f.must(f.home.Save(other, true))

	f.write("fail-check-backup", "")
	f.wantError(hosts.Restore(t.Context(), f.home, f.report, opts), "check-backup went wrong")
	f.same(f.record().UUID, "another")

	f.must(os.Remove(filepath.Join(f.dir, "fail-check-backup")))
	f.must(hosts.Restore(t.Context(), f.home, f.report, opts))
	f.same(f.record().UUID, "c-uuid")
	f.wantReport("new password")
}

// addNodes gives the controller "c" two more nodes on this host, which its record lacks. It marks all three.
func (f fixture) addNodes() {
	for _, dir := range []string{"home/controllers/c", "home/nodes/c/1", "home/nodes/c/2"} {
		f.must(os.MkdirAll(filepath.Join(f.dir, dir, "bin"), 0o700))
		f.write(dir+"/bin/plenumd", fakeDaemon)
		f.write(dir+"/old", "")
	}
}

func (f fixture) wantOldNodes(want int) {
	f.Helper()
	found := 0
	f.must(filepath.WalkDir(string(f.home), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "old" {
			found++
		}
		return err
	}))
	f.same(found, want)
}

func TestFailedRestoreKeepsEveryNode(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("local")
	f.addNodes()
	opts := hosts.RestoreOptions{File: f.backup(), Replace: true}
	const check = "check-backup backup.zip"

	f.write("fail-prepare-restore", "")
	f.wantError(hosts.Restore(t.Context(), f.home, f.report, opts), "prepare-restore went wrong")
	f.wantCommands(check, prepareFirst)
	f.must(os.Remove(filepath.Join(f.dir, "fail-prepare-restore")))

	f.write("fail-bootstrap", "")
	f.wantError(hosts.Restore(t.Context(), f.home, f.report, opts), "bootstrap went wrong")
	f.same(f.home.NodesOnDisk("c"), []string{"0", "1", "2"})
	f.wantOldNodes(3)
	f.must(os.Remove(filepath.Join(f.dir, "fail-bootstrap")))

	f.write("log", "")
	f.must(hosts.Restore(t.Context(), f.home, f.report, opts))
	f.wantCommands(check, prepareFirst, bootstrapFirst) // and no destroy
	f.same(f.home.NodesOnDisk("c"), []string{"0"})
	f.wantOldNodes(0)
}

func TestDestroyNeedsProofThatTheControllerIsEmpty(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("local")
	f.addNodes()
	f.fake.Stop()
	f.write("fail-start", "")
	f.wantError(f.destroy(hosts.DestroyOptions{Force: true}), "cannot ask it whether it is empty")

	f.write("home/controllers.yaml", "")
	f.wantError(f.destroy(hosts.DestroyOptions{}), "without --destroy-all-models")
	f.wantOldNodes(3)

	f.write("log", "")
	f.must(f.destroy(hosts.DestroyOptions{AllModels: true}))
	f.wantCommands("destroy --data-dir home/nodes/c/2 --last-node")
	f.wantEmptyHome()
}

func TestDestroySparesTheHostsOfAModelThatHasMoved(t *testing.T) {
	f := newFixture(t)
	f.bootstrap("local")
	f.must(f.home.RecordHost("default-uuid", "0", home.Host{SSH: remote.SSH{Host: "server.invalid"}}))
	f.must(f.home.Save(f.fake.Record("target"), false))
	f.fake.Stop()
	f.must(f.destroy(hosts.DestroyOptions{AllModels: true}))
	f.wantCommands(destroyFirst)
}
