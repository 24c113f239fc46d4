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
	"github.com/plenum-agents/plenum/internal/base/sleep"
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
	if _, err := open(dir, kind); err != nil {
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
	var request params.Bootstrap
	if err := json.NewDecoder(cmd.InOrStdin()).Decode(&request); err != nil {
		return fmt.Errorf("cannot read the bootstrap request: %w", err)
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
	var err error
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
		return errors.Join(err, o.remove(cmd.Context(), dir, request.Join == nil))
	}
	return nil
}

// launch starts a controller, waits until it answers, and then prints how to reach it.
func launch(ctx context.Context, out io.Writer, dir string, created params.Bootstrapped, password string) error {
	if err := start(ctx, dir, names.ControllerAgentTagKind); err != nil {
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
	var lastNode bool
	const short = "Stop an agent and delete its data; for a controller's only node, also destroy the machines"
	cmd := dataDirCommand("destroy", short, func(cmd *cobra.Command, dir string) error {
		return o.destroy(cmd, dir, lastNode)
	})
	cmd.Flags().BoolVar(&lastNode, "last-node", false, "the controller's other nodes are gone, so destroy its machines")
	return cmd
}

func (o Options) destroy(cmd *cobra.Command, dir string, lastNode bool) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	a, err := agent.Open(dir) // also guards against deleting a directory that is not an agent's
	if err != nil {
		return err
	}
	isController := a.Config().Tag.Kind() == names.ControllerAgentTagKind
	return o.remove(cmd.Context(), dir, isController && (lastNode || !controller.Dir(dir).HasPeers()))
}

func (o Options) remove(ctx context.Context, dir string, withClouds bool) error {
	ctx, cancel := context.WithTimeout(ctx, destroyTimeout)
	defer cancel()
	destroyClouds := func() error {
		if !withClouds {
			return nil
		}
		quiet := loggo.NewContext(loggo.CRITICAL).GetLogger("store")
		return controller.DestroyClouds(ctx, controller.StateConfig{
			Dir: controller.Dir(dir), Providers: o.Providers, Logger: quiet,
		})
	}
	if a, ok := service.In(dir); ok {
		return a.Uninstall(ctx, destroyClouds)
	}
	return supervisor.Remove(ctx, dir, destroyClouds)
}
