package enginecmd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/printable"
)

func eventsCommand(f *finder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events AGENT [MANIFOLD]",
		Short: "Print the engine's recent events, then follow new ones",
		Example: `  plenum engine events machine-0
  plenum engine events app/0 uniter --no-follow
  plenum engine events controller --format json`,
	}
	format := formatFlag(cmd, "text", "json")
	noFollow := cmd.Flags().Bool("no-follow", false, "stop after the recent history")
	return f.command(cmd, func(ctx context.Context, out io.Writer, s subject) error {
		snap, err := s.snapshot(ctx)
		if s.past != nil && s.Engine != "" && s.manifold == "" {
			snap.Name, err = s.Engine, nil // a recording has the events of engines that have gone
		}
		if err != nil {
			return err
		}
		p := &eventPrinter{out: out, json: *format == "json", engine: snap.Name, manifold: s.manifold}
		if *noFollow {
			return p.replay(ctx, s)
		}
		return p.follow(ctx, s)
	})
}

type eventPrinter struct {
	out              io.Writer
	json             bool
	engine, manifold string // if manifold is set, only its events are printed
	missed           int    // since the last one printed
}

func (p *eventPrinter) replay(ctx context.Context, s subject) error {
	var events []engine.Event
	err := s.withTimeout(ctx, func(ctx context.Context) (err error) {
		events, err = s.client.History(ctx, s.Engine)
		return err
	})
	if err != nil {
		return err
	}
	for _, ev := range events {
		if err := p.print(ev); err != nil {
			return err
		}
	}
	return nil
}

func (p *eventPrinter) follow(ctx context.Context, s subject) error {
	for ev, err := range s.client.Events(ctx, s.Engine) {
		if ctx.Err() != nil {
			return nil // an interrupt is the normal way to stop following
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		if err := p.print(ev); err != nil {
			return err
		}
	}
	return nil
}

func (p *eventPrinter) print(ev engine.Event) error {
	p.missed += ev.Missed
	if p.manifold != "" && (ev.Manifold != p.manifold || ev.Engine != p.engine) {
		return nil
	}
	ev.Missed, p.missed = p.missed, 0
	if p.json {
		return json.NewEncoder(p.out).Encode(ev)
	}
	gap := ""
	if ev.Missed > 0 {
		gap = fmt.Sprintf("(%d events were missed)\n", ev.Missed)
	}
	stamp := ev.Time.Local().Format("2006-01-02 15:04:05.000")
	_, err := fmt.Fprintf(p.out, "%s%s %s\n", gap, stamp, printable.Line(ev.Engine+": "+ev.String()))
	return err
}
