package metriccollect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// recorder collects the metrics that one run of the hook adds.
type recorder struct {
	declared map[string]bool
	batch    []api.Metric
}

// addMetric is the add-metric tool. A call records all of its values or none.
func (r *recorder) addMetric(_ context.Context, call *hook.Call) error {
	labelText := call.Flags.StringP("labels", "l", "", "labels for the values, as `KEY=VALUE,...`")
	args, err := call.Parse("KEY=VALUE...")
	if err != nil {
		return err
	}
	labels, err := parseLabels(*labelText)
	if err != nil {
		return err
	}
	pairs, err := hook.Pairs(args)
	if err != nil {
		return err
	}

	batch := slices.Clone(r.batch)
	for _, pair := range pairs {
		metric := api.Metric{Key: pair.Key, Labels: labels, Value: pair.Value, Time: time.Now().UTC()}
		switch err := metric.Validate(); {
		case strings.HasPrefix(metric.Key, "juju"):
			return fmt.Errorf("%s uses a reserved prefix", metric.Key)
		case !r.declared[metric.Key]:
			return fmt.Errorf("cannot record metric: %q is not declared in metrics.yaml", metric.Key)
		case err != nil:
			return fmt.Errorf("cannot record metric: %w", err)
		}
		// Only the last value of a series is ever shown.
		batch = slices.DeleteFunc(batch, func(m api.Metric) bool {
			return m.Key == metric.Key && maps.Equal(m.Labels, labels)
		})
		batch = append(batch, metric)
	}
	if len(batch) > api.MaxMetrics {
		return fmt.Errorf("cannot record metric: one run of the hook is limited to %d values", api.MaxMetrics)
	}
	r.batch = batch
	return nil
}

func parseLabels(text string) (map[string]string, error) {
	if text == "" {
		return nil, nil
	}
	pairs, err := hook.Pairs(strings.Split(text, ","))
	if err != nil {
		return nil, hook.Usagef("invalid labels %q: expected KEY=VALUE,... in UTF-8", text)
	}
	labels := map[string]string{}
	for _, pair := range pairs {
		labels[pair.Key] = pair.Value
	}
	return labels, nil
}
