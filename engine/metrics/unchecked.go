package metrics

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// unchecked collects from a scope's unchecked collectors. A registry can never unregister
// one of those, so it is given this group, which can be emptied.
type unchecked struct {
	mu         sync.Mutex
	collectors []prometheus.Collector // oldest first
}

func (u *unchecked) add(c prometheus.Collector) {
	u.remove(c)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.collectors = append(u.collectors, c)
}

func (u *unchecked) remove(c prometheus.Collector) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !reflect.ValueOf(c).Comparable() {
		return false
	}
	before := len(u.collectors)
	u.collectors = slices.DeleteFunc(u.collectors, func(other prometheus.Collector) bool { return other == c })
	return len(u.collectors) < before
}

func (u *unchecked) clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.collectors = nil
}

func (u *unchecked) Describe(chan<- *prometheus.Desc) {}

func (u *unchecked) Collect(ch chan<- prometheus.Metric) {
	u.mu.Lock()
	collectors := slices.Clone(u.collectors)
	u.mu.Unlock()

	seen := map[string]bool{}
	for _, c := range slices.Backward(collectors) {
		for _, metric := range receiveAll(c.Collect) {
			var written dto.Metric
			_ = metric.Write(&written) // the registry will report it
			if series := fmt.Sprint(metric.Desc(), written.GetLabel()); !seen[series] {
				seen[series] = true
				ch <- metric
			}
		}
	}
}
