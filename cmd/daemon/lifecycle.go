package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	bootstrapTimeout = time.Minute
	destroyTimeout   = 5 * time.Minute
)

// install checks that dir belongs to an agent of the given kind, and copies the programs there.
func install(dir, kind string) error {
	a, err := open(dir, kind)
	if err != nil {
		return err
	}
	if err := supervisor.CheckRepair(dir, a.Config().UpgradedTo); err != nil {
		return err
	}
	if err := supervisor.Install(dir); err != nil || kind != names.ControllerAgentTagKind {
		return err
	}
	return supervisor.InstallOtherArchitectures(dir)
}

func start(ctx context.Context, dir, kind string) error {
	if err := install(dir, kind); err != nil {
		return err
	}
	if a, ok := service.In(dir); ok {
		return a.Start(ctx)
	}
	return supervisor.Start(ctx, dir, kind)
}

func supervise(ctx context.Context, dir, kind string) error {
	cfg := supervisor.Config{Dir: dir, Kind: kind, Workloads: kind != names.ControllerAgentTagKind}
	if a, ok := service.In(dir); ok {
		cfg.Dead = func() error { return a.UninstallSelf(ctx) }
		if a.Removing() {
			return cfg.Dead() // a reboot interrupted the removal
		}
	}
	if err := install(dir, kind); err != nil {
		return err
	}
	return supervisor.Run(cfg)
}

// bootstrap creates, joins or restores a controller, and starts it. params.Bootstrap describes the request.
func (o Options) bootstrap(cmd *cobra.Command, dir string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	initWrench()
	request, err := readRequest(cmd)
	if err != nil {
		return err
	}

	if request.Backup != "" {
		created, err := o.restore(ctx, dir, request)
		if err != nil {
			return err
		}
		if err = launch(ctx, cmd.OutOrStdout(), dir, created, request.AdminPassword); err != nil {
			return errors.Join(err, discard(cmd.Context(), dir))
		}
		return nil
	}
	var created params.Bootstrapped
	if request.Join != nil {
		created, err = controller.Dir(dir).Join(ctx, request, o.Providers)
	} else {
		created, err = controller.Dir(dir).Create(request, o.Providers)
	}
	if errors.Is(err, fs.ErrExist) {
		return err // the directory is someone else's, so it stays
	}
	if err == nil {
		err = launch(ctx, cmd.OutOrStdout(), dir, created, request.AdminPassword)
	}
	if err != nil {
		// Whatever a new controller has in its cloud, this command has made. A new node's cloud is not its own.
		return errors.Join(err, o.removeController(cmd.Context(), dir, request.Join == nil))
	}
	return nil
}

func readRequest(cmd *cobra.Command) (request params.Bootstrap, err error) {
	if err := json.NewDecoder(cmd.InOrStdin()).Decode(&request); err != nil {
		return request, fmt.Errorf("cannot read the bootstrap request: %w", err)
	}
	return request, nil
}

// launch starts a controller, waits until it answers, and then prints how to reach it.
func launch(ctx context.Context, out io.Writer, dir string, created params.Bootstrapped, password string) error {
	if err := wrench.Step(ctx, "plenumd-written"); err != nil {
		return err
	}
	if err := start(ctx, dir, names.ControllerAgentTagKind); err != nil {
		return err
	}
	if err := wrench.Step(ctx, "plenumd-started"); err != nil {
		return err
	}
	target := rpc.Target{
		Addresses: created.Addresses, CACert: created.CACert, Tag: names.NewUserTag("admin").String(),
		Password: password,
	}
	if err := awaitController(ctx, dir, target); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(created)
}

// awaitController waits until a new controller accepts a login, crashes, or runs out of time.
func awaitController(ctx context.Context, dir string, target rpc.Target) error {
	ctx, cancel := context.WithTimeout(ctx, bootstrapTimeout)
	defer cancel()
	for {
		client, err := rpc.Dial(ctx, target)
		if err == nil {
			client.Close()
			return nil
		}
		if output := strings.TrimSpace(supervisor.Output(dir)); strings.Contains(output, supervisor.RestartNotice) {
			return fmt.Errorf("the controller failed to start:\n%s", output)
		}
		if sleep.For(ctx, 5*time.Millisecond) != nil {
			return fmt.Errorf("the controller did not answer: %w%s", err, rootCauses(dir))
		}
	}
}

func rootCauses(dir string) (text string) {
	info, err := introspect.Find(dir)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	snap, _ := introspect.NewClient(info.Socket).Snapshot(ctx, "") // with no answer there is nothing to add
	for _, cause := range snap.RootCauses() {
		text += "\n" + cause.Text
	}
	return text
}

func (o Options) destroyCommand() *cobra.Command {
	var withMachines bool
	const short = "Stop an agent and delete its data; a controller's machines stay unless --destroy-machines is given"
	cmd := dataDirCommand("destroy", short, func(cmd *cobra.Command, dir string) error {
		return o.destroy(cmd, dir, withMachines)
	})
	cmd.Flags().BoolVar(&withMachines, "destroy-machines", false,
		"also destroy all that the controller has in its cloud; remove its other nodes first")
	cmd.Flags().BoolVar(&withMachines, "last-node", false, "the same as --destroy-machines")
	return cmd
}

func (o Options) destroy(cmd *cobra.Command, dir string, withMachines bool) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return supervisor.Discard(cmd.Context(), dir, nil) // an interrupted removal may have left files beside dir
	}
	a, err := agent.Open(dir) // also guards against deleting a directory that is not an agent's
	if errors.Is(err, files.ErrDamaged) && supervisor.HasRunIn(dir) {
		return o.removeController(cmd.Context(), dir, withMachines) // a machine has no store, and so no cloud
	} else if err != nil {
		return err
	}
	if a.Config().Tag.Kind() != names.ControllerAgentTagKind {
		return removeAgent(cmd.Context(), dir)
	}
	initWrench()
	return o.removeController(cmd.Context(), dir, withMachines)
}

// removeAgent stops an agent and deletes its data. It never touches a cloud.
func removeAgent(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, destroyTimeout)
	defer cancel()
	if a, ok := service.In(dir); ok {
		return a.Uninstall(ctx, nil)
	}
	return supervisor.Remove(ctx, dir, nil)
}

// removeController stops a node and deletes its data. Only withMachines makes it touch the cloud.
func (o Options) removeController(ctx context.Context, dir string, withMachines bool) error {
	ctx, cancel := context.WithTimeout(ctx, destroyTimeout)
	defer cancel()
	destroyMachines := func() error {
		if !withMachines {
			return nil
		}
		if err := wrench.Step(ctx, "plenumd-stopped"); err != nil {
			return err
		}
		quiet := loggo.NewContext(loggo.CRITICAL).GetLogger("store")
		return controller.DestroyClouds(ctx, controller.StateConfig{
			Dir: controller.Dir(dir), Providers: o.Providers, Logger: quiet,
		})
	}
	if a, ok := service.In(dir); ok {
		return a.Uninstall(ctx, destroyMachines)
	}
	return supervisor.Discard(ctx, dir, destroyMachines)
}

// initWrench has a command that the client runs use the client's faults, since it creates or deletes the data
// directory.
func initWrench() {
	if home := os.Getenv("PLENUM_HOME"); home != "" {
		wrench.Init(home)
	}
}
