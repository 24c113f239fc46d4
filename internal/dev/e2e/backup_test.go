package e2e_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	charm := c.Charm("app", "", `[ $hook != config-changed ] || status-set active "$(config-get word)"`,
		e2etest.Files{"config.yaml": "options: {word: {default: before}}"})
	c.Run("deploy", charm)
	c.Do("add-unit", "app", "--to", "0")
	secret := c.Exec("app/0", "juju-log remember-this; secret-add --owner unit password=hunter2")
	awaitOutput(t, c, wholeLog, "remember-this")
	dataDir := c.Agent("controller").DataDir

	// The backup has a unit that its machine has yet to deploy.
	resume := c.KillUntil("machine-0")
	c.Run("add-unit", "app", "--to", "0")

	file := filepath.Join(c.Scratch, "my backup.zip")

	// A damaged charm makes no backup until it has been uploaded again.
	blobs, err := filepath.Glob(filepath.Join(dataDir, "blobs", strings.Repeat("?", 64)))
	must(t, err)
	must(t, os.Truncate(blobs[0], 100))
	c.Refuse("does not match its SHA-256", "create-backup", "--filename", file)
	c.Run("deploy", charm, "copy", "-n", "0")
	c.Run("remove-application", "copy", "--no-prompt")

	wantEqual(t, "what is printed", c.Run("create-backup", "--filename", file), file+"\n")
	c.Refuse("already exists", "create-backup", "--filename", file)
	info, err := os.Stat(file)
	must(t, err)
	wantEqual(t, "its mode", info.Mode(), 0o600)
	resume()
	c.Wait()
	machine := c.Agent("machine-0")
	wantRestored := func() {
		t.Helper()
		c.Wait()
		wantEqual(t, "the machines", len(c.Status().Machines), 1)
		wantEqual(t, "the machine's process", c.Agent("machine-0").PID, machine.PID)
		wantEqual(t, "the status", c.Unit("app/0").Workload.Message, "before")
		wantEqual(t, "the secret", c.Exec("app/0", "secret-get "+secret+" password"), "hunter2")
		wantText(t, c.Run(wholeLog...), "remember-this")
	}

	// What is refused changes nothing.
	c.Run("config", "app", "word=after")
	c.Run("remove-unit", "app/1", "--no-prompt")
	c.Do("add-machine")
	later := c.Agent("machine-1").DataDir
	data, err := os.ReadFile(file)
	must(t, err)
	damaged := filepath.Join(c.Scratch, "damaged.zip")
	must(t, os.WriteFile(damaged, bytes.Replace(data, []byte("dispatch"), []byte("Dispatch"), 1), 0o600))
	c.Refuse("is damaged: blobs/", "restore-backup", damaged, "--replace")
	c.Refuse("is still running", "restore-backup", file)
	c.Refuse(`knows as "local"`, "restore-backup", file, "second")
	wantEqual(t, "the status", c.Unit("app/0").Workload.Message, "after")

	// A running controller goes back in time. The unit that it had removed is installed again.
	c.Hooks("app/1")
	c.Run("restore-backup", file, "--replace")
	wantRestored()
	wantText(t, strings.Join(c.Hooks("app/1"), " "), "install", "start")
	e2etest.Eventually(t, func() error {
		if _, err := os.Stat(later); err == nil {
			return errors.New("the machine that was added after the backup is still there")
		}
		return nil
	})

	// The controller's data is lost.
	file = filepath.Join(c.Scratch, "second.zip")
	c.Run("create-backup", "--filename", file)
	shutDown(t, dataDir)
	c.Refuse("still has data", "restore-backup", file)
	must(t, os.RemoveAll(dataDir))
	c.Refuse("restore-backup", "start-controller")
	archive, err := backup.Open(file)
	must(t, err)
	archive.Close()
	_, port, _ := net.SplitHostPort(archive.Controller.Addresses[0])

	// So are the client's files, and an empty controller stands in its place.
	for _, name := range []string{"controllers.yaml", "accounts.yaml", "models.yaml"} {
		must(t, os.Remove(filepath.Join(c.Home, name)))
	}
	c.Run("bootstrap", "local", "--config", "api-port="+port, "--config", "allow-root=true")
	c.Refuse("needs the port that its agents know", "restore-backup", file, "second")
	c.Run("deploy", charm, "-n", "0")
	c.Refuse("unless it is running and empty", "restore-backup", file)
	c.Do("remove-application", "app", "--no-prompt")
	c.Refuse(`has no cloud "other"`, "restore-backup", ofAnotherCloud(t, file))
	c.Run("status")
	c.Run("restore-backup", file)
	wantRestored()
	c.Run("add-unit", "app", "--to", "0") // which needs the charm's archive
	c.Do("config", "app", "word=again")
	wantEqual(t, "the status", c.Unit("app/3").Workload.Message, "again")
}

// ofAnotherCloud returns a copy of a backup, as if an embedder's plenumd had made it.
func ofAnotherCloud(t *testing.T, file string) string {
	from, err := zip.OpenReader(file)
	must(t, err)
	defer from.Close()
	var copied bytes.Buffer
	to := zip.NewWriter(&copied)
	for _, entry := range from.File {
		data, err := fs.ReadFile(from, entry.Name)
		must(t, err)
		if entry.Name == "backup.json" {
			data = regexp.MustCompile(`"cloud": *"local"`).ReplaceAll(data, []byte(`"cloud": "other"`))
		}
		w, err := to.Create(entry.Name)
		must(t, err)
		_, err = w.Write(data)
		must(t, err)
	}
	must(t, to.Close())
	must(t, os.WriteFile(file+".other", copied.Bytes(), 0o600))
	return file + ".other"
}

func TestDestroyingALostControllerSaysWhatItLeaves(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	dataDir := c.Agent("controller").DataDir
	shutDown(t, dataDir)
	must(t, os.RemoveAll(dataDir))
	output, err := c.Command(t.Context(), "plenum", "destroy-controller", "local", "--no-prompt").CombinedOutput()
	must(t, err)
	wantText(t, string(output), "are left running")
}

func TestLostClientFiles(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t, "--config", "local-dir="+t.TempDir())
	c.Do("add-machine")
	machine := c.Agent("machine-0")

	loseFiles(t, c, "controllers")
	c.Refuse("recover-controller local", "status")
	c.Refuse("recover-controller local", "bootstrap", "local", "--config", "allow-root=true")
	c.Refuse("is not empty", "destroy-controller", "local", "--no-prompt")
	c.Run("recover-controller", "local")

	// A controller that is down is started, so that it can be asked.
	shutDown(t, c.Agent("controller").DataDir)
	c.Refuse("is not empty", "destroy-controller", "local", "--no-prompt", "--force")

	loseFiles(t, c, "controllers", "accounts", "models")
	c.Refuse("--reset-password", "destroy-controller", "local", "--no-prompt")
	c.Refuse("--reset-password", "recover-controller", "local")
	c.Run("recover-controller", "local", "--reset-password")
	wantEqual(t, "the machine's process", c.Agent("machine-0").PID, machine.PID)

	// Without a request for it, plenumd destroys no machine.
	file := filepath.Join(c.Scratch, "backup.zip")
	c.Run("create-backup", "--filename", file)
	must(t, c.Command(t.Context(), "plenumd", "destroy", "--data-dir", c.Agent("controller").DataDir).Run())
	c.Run("restore-backup", file)
	wantEqual(t, "the machine's process", c.Agent("machine-0").PID, machine.PID)
}
