package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// shownMetric has the shape of Juju's metrics command.
type shownMetric struct {
	Unit      string            `json:"unit"`
	Timestamp time.Time         `json:"timestamp"`
	Metric    string            `json:"metric"`
	Value     string            `json:"value"`
	Labels    map[string]string `json:"labels,omitempty"`
}

func (m shownMetric) labelText() string {
	var pairs []string
	for _, name := range natural.Keys(m.Labels) {
		pairs = append(pairs, name+"="+m.Labels[name])
	}
	return strings.Join(pairs, ",")
}

func compareMetrics(a, b shownMetric) int {
	return cmp.Or(natural.Compare(a.Unit, b.Unit), cmp.Compare(a.Metric, b.Metric),
		cmp.Compare(a.labelText(), b.labelText()))
}

func metricsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "metrics UNIT|APP... | --all",
		Short: "Show the latest values that charms have recorded",
		Long: `Show the latest values that charms have recorded.

A charm declares its metrics in metrics.yaml, and records them with add-metric in its
collect-metrics hook. The hook runs once the charm has started, and then every 5 minutes.`,
		Example: `  plenum metrics web db/0
  plenum metrics --all --format json`,
	}
	all := cmd.Flags().Bool("all", false, "show the metrics of every unit")
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if *all == (len(args) > 0) {
			return errors.New("either name units or applications, or give --all")
		}
		shown, err := fetchMetrics(ctx, m, args)
		switch {
		case err != nil:
			return err
		case format.structured():
			return format.write(m.out, shown)
		case len(shown) == 0:
			m.Infof("No metrics have been recorded.")
		}
		rows := newTable("UNIT", "TIMESTAMP", "METRIC", "VALUE", "LABELS")
		for _, s := range shown {
			rows.add(s.Unit, s.Timestamp.Format(time.RFC3339), s.Metric, s.Value, s.labelText())
		}
		return writeTables(m.out, rows)
	})
}

// fetchMetrics returns the metrics of the named units and applications, or of all if none is named.
func fetchMetrics(ctx context.Context, m *session, targets []string) ([]shownMetric, error) {
	var tags params.Entities
	for _, name := range targets {
		tag, err := unitOrApplicationTag(name)
		if err != nil {
			return nil, err
		}
		tags.Entities = append(tags.Entities, params.Entity{Tag: tag})
	}
	found, err := client.Call(ctx, m, params.GetMetrics, tags)
	shown := []shownMetric{}
	for _, result := range found.Results {
		err = errors.Join(err, result.Err())
		for _, r := range result.Metrics {
			shown = append(shown, shownMetric{
				Unit: r.Unit, Timestamp: r.Time.UTC(), Metric: r.Key, Value: r.Value, Labels: r.Labels,
			})
		}
	}
	slices.SortFunc(shown, compareMetrics)
	// A unit appears twice if both it and its application were named.
	return slices.CompactFunc(shown, func(a, b shownMetric) bool { return compareMetrics(a, b) == 0 }), err
}

func setMeterStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-meter-status UNIT|APP GREEN|AMBER|RED",
		Short: "Set the meter status of a unit, or of an application's units",
		Long: `Set the meter status of a unit, or of each unit that an application has now.

If the status or its info has changed, the charm's meter-status-changed hook runs,
and "plenum wait" waits for the hook.`,
		Example: `  plenum set-meter-status web/0 RED
  plenum set-meter-status web AMBER --info overdue`,
		Args: argCount(2, 2),
	}
	info := cmd.Flags().String("info", "", "`text` to pass to the hook as JUJU_METER_INFO")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tag, err := unitOrApplicationTag(args[0])
		if err != nil {
			return err
		}
		status := params.MeterStatus{Tag: tag, Code: strings.ToUpper(args[1]), Info: *info}
		request := params.MeterStatuses{Statuses: []params.MeterStatus{status}}
		return client.Change(ctx, m, params.SetMeterStatus, request)
	})
}

func unitOrApplicationTag(name string) (string, error) {
	switch {
	case names.IsValidUnit(name):
		return names.NewUnitTag(name).String(), nil
	case names.IsValidApplication(name):
		return names.NewApplicationTag(name).String(), nil
	}
	return "", fmt.Errorf("invalid name %q: expected a unit such as app/0, or an application", name)
}
