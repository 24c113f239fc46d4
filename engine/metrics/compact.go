package metrics

import (
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/plenum-agents/plenum/engine"
)

// Compact returns a gatherer for a tree with many nested engines. It gives the manifolds of e itself
// in full, and of the nested engines only the manifolds that are in trouble, with a few totals for each.
//
// To those it adds the metrics of others, whose plenum_engine_manifold_* metrics it leaves out. While
// a nested engine has no manifold in trouble, it keeps of that engine's series only the gauges and
// counters that are not zero.
func Compact(e *engine.Engine, others prometheus.Gatherer) prometheus.Gatherer {
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		c := compactCollector{collector: newCollector(e), root: e.Snapshot()}
		registry := prometheus.NewRegistry()
		registry.MustRegister(c)
		own, ownErr := registry.Gather()
		families, err := others.Gather()

		families = append(thin(families, c.healthyEngines()), own...)
		slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
		return families, errors.Join(ownErr, err)
	})
}

var (
	manifoldsDesc = prometheus.NewDesc("plenum_engine_manifolds",
		"Manifolds of a nested engine, by state.", []string{engineLabel, "state"}, nil)
	startsDesc = prometheus.NewDesc("plenum_engine_starts_total",
		"Workers started by the manifolds of a nested engine.", []string{engineLabel}, nil)
	errorsDesc = prometheus.NewDesc("plenum_engine_errors_total",
		"Failures of the manifolds of a nested engine.", []string{engineLabel}, nil)
)

// compactCollector collects from one snapshot. It is unchecked, since it is registered for one scrape.
type compactCollector struct {
	*collector
	root engine.Snapshot
}

func (compactCollector) Describe(chan<- *prometheus.Desc) {}

func (c compactCollector) Collect(ch chan<- prometheus.Metric) {
	for snap := range c.root.Tree() {
		blame, label, nested := newBlame(snap), labelValue(snap.Name), snap.Name != c.root.Name
		byState, starts, failures := map[engine.State]int{}, 0, 0
		for name, m := range snap.Manifolds {
			byState[m.State]++
			starts, failures = starts+m.StartCount, failures+m.Ends[engine.CauseError]
			if !nested || inTrouble(m) {
				c.collect(series{ch, label, labelValue(name)}, m, blame.isRootCause(name))
			}
		}
		if !nested {
			continue
		}
		for state, count := range byState {
			ch <- prometheus.MustNewConstMetric(manifoldsDesc, prometheus.GaugeValue, float64(count),
				label, string(state))
		}
		ch <- prometheus.MustNewConstMetric(startsDesc, prometheus.CounterValue, float64(starts), label)
		ch <- prometheus.MustNewConstMetric(errorsDesc, prometheus.CounterValue, float64(failures), label)
	}
}

func inTrouble(m engine.Status) bool { return unwell(m) || m.Stuck || m.Degraded != "" }

// healthyEngines returns the labels of the nested engines that have no manifold in trouble.
func (c compactCollector) healthyEngines() map[string]bool {
	healthy := map[string]bool{}
	for snap := range c.root.Tree() {
		well := snap.Name != c.root.Name
		for _, m := range snap.Manifolds {
			well = well && !inTrouble(m)
		}
		healthy[labelValue(snap.Name)] = well
	}
	return healthy
}

// thin drops the manifolds' metrics, and the series of healthy engines that say least.
func thin(families []*dto.MetricFamily, healthy map[string]bool) []*dto.MetricFamily {
	inHealthyEngine := func(label *dto.LabelPair) bool {
		return label.GetName() == engineLabel && healthy[label.GetValue()]
	}
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		family.Metric = slices.DeleteFunc(family.Metric, func(m *dto.Metric) bool {
			return m.GetGauge().GetValue() == 0 && m.GetCounter().GetValue() == 0 &&
				slices.ContainsFunc(m.GetLabel(), inHealthyEngine)
		})
		return len(family.Metric) == 0 || strings.HasPrefix(family.GetName(), manifoldPrefix)
	})
}
