package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func upgradeControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-controller",
		Short: "Upgrade a controller to a later plenumd",
		Long: `Upload a later plenumd and its plenum-hook, and wait until the controller and the model
"controller" run them. Other models stay at their version until upgrade-model.

Binaries for other architectures are taken from linux_ARCH beside plenumd. A plenumd that
cannot start is rolled back. After a failure, running this again tries again.`,
		Example: `  plenum upgrade-controller
  plenum upgrade-controller --agent-binary ./my-plenumd --dry-run`,
		Args: takes(0, 0),
	}
	name := cmd.Flags().StringP("controller", "c", "", "the `CONTROLLER` to act on, if not the current one")
	binary := cmd.Flags().String("agent-binary", "", "`path` of the plenumd to run; the default is beside this command, or else on PATH")
	opts := upgradeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		c, err := findController(*name)
		if err != nil {
			return err
		}
		defer c.disconnect()
		c.console = consoleOf(cmd)
		build, err := findBuild(ctx, *binary)
		if err != nil {
			return err
		}
		if err := upgradeController(ctx, c, build, *opts); err != nil || opts.dryRun {
			return c.withRemedy(ctx, err)
		}
		own, err := findModel(ctx, c.controller.Name+":controller")
		if err != nil {
			return err
		}
		defer own.disconnect()
		own.console = c.console
		return upgradeModel(ctx, own, *opts)
	}
	return cmd
}

func upgradeController(ctx context.Context, c *model, b build, opts upgradeOptions) error {
	// A dry run comes first, so that nothing is uploaded only to be refused.
	args := params.UpgradeControllerArgs{Version: b.version, DryRun: true}
	for _, arch := range binaries.Architectures(filepath.Dir(b.daemon)) {
		args.Binaries = append(args.Binaries, binaries.Set{Arch: arch, Files: map[string]binaries.File{}})
	}
	upgrade, err := call(ctx, c, params.UpgradeController, args)
	switch {
	case err != nil:
		return err
	case upgrade.State == params.UpgradeDone && upgrade.Version == b.version:
		c.say("Controller %q already runs version %s. A new build needs a later version.", c.controller.Name, b.version)
		return nil
	case opts.dryRun:
		c.say("Controller %q can be upgraded to %s.", c.controller.Name, b.version)
		return nil
	}

	for _, set := range args.Binaries {
		for _, program := range binaries.Programs {
			if set.Files[program], err = uploadProgram(ctx, c, b.path(set.Arch, program)); err != nil {
				return fmt.Errorf("cannot upload %s for %s: %w", program, set.Arch, err)
			}
		}
	}
	args.DryRun = false
	if upgrade, err = call(ctx, c, params.UpgradeController, args); errors.Is(err, rpc.ErrConnectionLost) {
		// It may restart before it has answered.
		upgrade = params.Upgrade{Version: b.version, State: params.UpgradeRunning, Awaited: unanswered(err)}
	} else if err != nil {
		return err
	}
	if err := awaitUpgrade(ctx, c, params.ControllerUpgrade, upgrade, opts.timeout); err != nil {
		return err
	}
	c.say("Controller %q runs version %s.", c.controller.Name, b.version)
	return nil
}

// build is a plenumd on this host, and the programs that go with it.
type build struct{ version, daemon, hook string }

func findBuild(ctx context.Context, given string) (build, error) {
	d, err := findDaemon(given)
	if err != nil {
		return build{}, err
	}
	output, err := d.run(ctx, nil, "--version")
	if err != nil {
		return build{}, fmt.Errorf("cannot ask %s for its version: %w", d, err)
	}
	version, isDaemon := strings.CutPrefix(strings.TrimSpace(string(output)), "plenumd version ")
	if !isDaemon {
		return build{}, fmt.Errorf("%s is not a plenumd: it answered %.100q", d, output)
	}
	self, err := os.Executable()
	if err != nil {
		return build{}, err
	}
	// An embedder's plenumd has no plenum-hook beside it.
	for _, dir := range []string{filepath.Dir(string(d)), filepath.Dir(self), ""} {
		if hook, err := exec.LookPath(filepath.Join(dir, binaries.Hook)); err == nil {
			return build{version: version, daemon: string(d), hook: hook}, nil
		}
	}
	return build{}, fmt.Errorf("cannot find %s beside %s, beside this command or on PATH", binaries.Hook, d)
}

func (b build) path(arch, program string) string {
	switch {
	case arch != runtime.GOARCH:
		return filepath.Join(binaries.Dir(filepath.Dir(b.daemon), arch), program)
	case program == binaries.Hook:
		return b.hook
	}
	return b.daemon
}

func uploadProgram(ctx context.Context, c *model, path string) (stored binaries.File, err error) {
	file, err := os.Open(path)
	if err != nil {
		return stored, err
	}
	defer file.Close()
	conn, err := c.connect(ctx)
	if err != nil {
		return stored, err
	}
	defer c.progress("uploading " + path).stop()
	hash := sha256.New()
	body, err := conn.HTTP(ctx, http.MethodPost, "/binaries", nil, io.TeeReader(file, hash))
	if err != nil {
		return stored, err
	}
	defer body.Close()
	if err = json.NewDecoder(body).Decode(&stored); err == nil && stored.SHA256 != hex.EncodeToString(hash.Sum(nil)) {
		err = fmt.Errorf("what the controller has stored is not %s", path)
	}
	return stored, err
}
