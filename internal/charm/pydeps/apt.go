package pydeps

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const aptTimeout = 10 * time.Minute

// missingError says that the machine lacks Python or pip.
type missingError string

func (e missingError) Error() string { return string(e) }

func hasApt() bool {
	_, err := exec.LookPath("apt-get")
	return err == nil
}

// aptInstallPip installs pip, and Python with it. Stock images lack it, and a charm that
// needs it cannot run a hook to get it.
func aptInstallPip(ctx context.Context, cfg Config) error {
	lock := flock.New(filepath.Join(cfg.CacheDir, "apt.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	cfg.logf("installing python3-pip with apt")
	env := append([]string{"DEBIAN_FRONTEND=noninteractive"}, cfg.Env...)
	if _, err := run(ctx, "/", env, "apt-get", "-qq", "update"); err != nil {
		return fmt.Errorf("apt-get update failed: %w", err)
	}
	// The installation is not cancelled with ctx, since a killed dpkg blocks every later use of apt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), aptTimeout)
	defer cancel()
	args := []string{"-qq", "-oDPkg::Lock::Timeout=300", "install", "--no-install-recommends", "python3-pip"}
	if _, err := run(ctx, "/", env, "apt-get", args...); err != nil {
		return fmt.Errorf("apt-get install python3-pip failed: %w", err)
	}
	return nil
}
