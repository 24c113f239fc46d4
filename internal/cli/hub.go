package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// hubVariable names the hub for the commands that use no controller, and for a new controller.
const hubVariable = "CHARMHUB_URL"

// hubCommand adds --charmhub-url to cmd, and has it call run with that hub.
func hubCommand(
	cmd *cobra.Command, run func(ctx context.Context, c console, hub *charmhub.Client, args []string) error,
) *cobra.Command {
	flag := cmd.Flags().String(params.HubSetting, charmhub.DefaultURL,
		"the hub's `URL`, or the directory of an offline hub; $"+hubVariable+" overrides it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := consoleOf(cmd)
		location := cmp.Or(os.Getenv(hubVariable), *flag)
		if cmd.Flags().Changed(params.HubSetting) && location != *flag {
			c.Warnf("$%s overrides --%s, as in Juju", hubVariable, params.HubSetting)
		}
		setting := map[string]string{params.HubSetting: location}
		if err := makeHubAbsolute(setting); err != nil {
			return err
		}
		hub, err := c.openHub(setting[params.HubSetting])
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, hub, args)
	}
	return cmd
}

// openHub returns a client that uses the user's cache.
func (c console) openHub(location string) (*charmhub.Client, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("cannot choose a directory for downloads: %w", err)
	}
	return charmhub.New(charmhub.Config{
		Location: location, CacheDir: filepath.Join(cache, "plenum", "hub"),
		Wait: func(ctx context.Context, d time.Duration, reason error) error {
			c.Infof("Trying again in %v, because %v.", d.Round(time.Second), reason)
			return sleep.For(ctx, d)
		},
	})
}

// addHubVariable gives a new controller's settings the environment's hub, unless they name one.
func addHubVariable(settings map[string]string) error {
	if hub := os.Getenv(hubVariable); hub != "" && settings[params.HubSetting] == "" {
		settings[params.HubSetting] = hub
	}
	return makeHubAbsolute(settings)
}

// fetchLibrary gets a charm library from the model's hub.
func (s *session) fetchLibrary(ctx context.Context, lib charm.Library) (string, error) {
	config, err := client.Call(ctx, s, params.ModelGet, rpc.None{})
	if err != nil {
		return "", err
	}
	location, _ := config.Config[params.HubSetting].Value.(string) // an older controller has no such setting
	hub, err := s.openHub(cmp.Or(location, os.Getenv(hubVariable), charmhub.DefaultURL))
	if err != nil {
		return "", err
	}
	return hub.Library(ctx, lib)
}

// hubName returns the name in NAME or ch:NAME.
func hubName(arg string) (string, error) {
	name := strings.TrimPrefix(arg, "ch:")
	return name, usageError(charmhub.CheckName(name))
}

// platformFlags choose among the revisions of a channel.
type platformFlags struct{ channel, arch, base, series string }

func (f *platformFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.channel, "channel", "", "the `[TRACK/]RISK[/BRANCH]` to use, if not the default")
	cmd.Flags().StringVar(&f.arch, "arch", "", "the `ARCHITECTURE`, such as amd64 or arm64")
	cmd.Flags().StringVar(&f.base, "base", "", "the `BASE`, such as ubuntu@24.04")
	cmd.Flags().StringVar(&f.series, "series", "", "the base by its code `NAME`, such as noble")
}

func (f platformFlags) parse() (channel charmhub.Channel, base charmhub.Base, err error) {
	if f.arch == "all" { // Juju's default for both
		f.arch = ""
	}
	if f.series != "" && f.series != "all" {
		if f.base != "" {
			return channel, base, usageError(errors.New("cannot use both --base and --series"))
		}
		if f.base = bundle.BaseOf(f.series); f.base == "" {
			return channel, base, usageError(fmt.Errorf("unknown series %q: use --base", f.series))
		}
	}
	if channel, err = charmhub.ParseChannel(f.channel); err != nil {
		return channel, base, usageError(err)
	}
	base, err = charmhub.ParseBase(f.base, f.arch)
	return channel, base, usageError(err)
}

// formatBytes writes a size as Juju's info does.
func formatBytes(n int64) string {
	for _, unit := range []string{"B", "kB", "MB"} {
		if n < 10_000 {
			return fmt.Sprint(n, unit)
		}
		n /= 1000
	}
	return fmt.Sprint(n, "GB")
}
