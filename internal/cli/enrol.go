package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/internal/binaries"
	"github.com/plenum-agents/plenum/internal/enrol"
	"github.com/plenum-agents/plenum/internal/installed"
	"github.com/plenum-agents/plenum/internal/remote"
)

// parseCloud takes the host from manual/[USER@]HOST.
func parseCloud(text string) (cloud string, host remote.SSH, err error) {
	switch cloud, target, _ := strings.Cut(text, "/"); {
	case cloud != manualProvider:
		return text, host, nil
	case target == "":
		return cloud, host, errors.New("the manual cloud needs a host for the controller: manual/[USER@]HOST")
	default:
		host, err = remote.ParseSSH(target)
		return cloud, host, err
	}
}

// remoteStarter looks at a host, and returns how to start a controller there. Unless
// the settings say otherwise, that is reached where SSH reaches the host.
func (d daemon) remoteStarter(ctx context.Context, host remote.SSH, settings map[string]string) (starter, error) {
	hook, err := d.hook()
	if err != nil {
		return nil, err
	}
	facts, err := enrol.Probe(ctx, host)
	if err != nil {
		return nil, err
	}
	settings["api-address"] = cmp.Or(settings["api-address"], facts.Resolved.Host)
	return func(ctx context.Context, request []byte) ([]byte, error) {
		return enrol.Controller(ctx, host, facts.Hardware.Arch, enrol.Programs{Daemon: string(d), Hook: hook}, request)
	}, facts.Refuse(installed.Controller, installed.Machine)
}

// hook returns the plenum-hook beside the daemon, else that beside this command, else that on PATH.
func (d daemon) hook() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{filepath.Dir(string(d)), filepath.Dir(self), ""} {
		if path, err := exec.LookPath(filepath.Join(dir, binaries.Hook)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot find plenum-hook beside %s or on PATH", d)
}
