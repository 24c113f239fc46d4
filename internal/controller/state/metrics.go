package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const (
	maxSeries    = 2 * api.MaxMetrics // kept for each unit; a series is a key with its labels
	maxMeterInfo = 4 << 10
)

var (
	metrics = store.NewKind[[]api.Metric]("metrics") // by unit: the latest of each series, stalest first
	meters  = store.NewKind[meterDoc]("meter")       // by unit, if its meter status is set
)

// meterDoc has its own revision instead of a stamp, so that setting it does not wake the uniter.
type meterDoc struct {
	Status   api.MeterStatus `json:"status"`
	Revision api.Revision    `json:"revision"`
}

// AddMetrics records a batch of a unit's metrics.
func (t *Txn) AddMetrics(self string, batch []api.Metric) error {
	if len(batch) > api.MaxMetrics {
		return invalid("a batch is limited to %d metrics", api.MaxMetrics)
	}
	kept := metrics.Value(t, self)
	for _, m := range batch {
		if err := m.Validate(); err != nil {
			return invalid("%v", err)
		}
		i := slices.IndexFunc(kept, func(k api.Metric) bool { return k.Key == m.Key && maps.Equal(k.Labels, m.Labels) })
		switch {
		case i < 0:
			kept = append(kept, m)
		case !m.Time.Before(kept[i].Time), kept[i].Time.After(t.now): // a value dated in the future can be replaced
			kept[i] = m
		}
	}
	slices.SortStableFunc(kept, func(a, b api.Metric) int { return a.Time.Compare(b.Time) })
	metrics.Put(t, self, kept[max(0, len(kept)-maxSeries):])
	return t.exists(self)
}

// Metrics returns the latest metrics of a unit, an application or the model.
func (v View) Metrics(tag names.Tag) ([]params.Metric, error) {
	tagged, err := v.unitsTagged(tag)
	found := []params.Metric{}
	for _, unit := range tagged {
		for _, m := range metrics.Value(v, unit) {
			labels := map[string]string{} // clients do not expect null
			maps.Copy(labels, m.Labels)
			found = append(found, params.Metric{Unit: unit, Key: m.Key, Labels: labels, Value: m.Value, Time: m.Time})
		}
	}
	return found, err
}

// unitsTagged returns the names of the units that a tag stands for.
func (v View) unitsTagged(tag names.Tag) (tagged []string, err error) {
	all := units.All(v)
	switch tag.(type) {
	case names.UnitTag:
		return []string{tag.Id()}, v.exists(tag.Id())
	case names.ApplicationTag:
		all = units.Under(v, tag.Id())
		_, err = v.application(tag.Id())
	default:
		if tag != names.NewModelTag(v.Model().UUID) {
			return nil, invalid("%s is not a unit, an application or this model", names.ReadableString(tag))
		}
	}
	for _, u := range all {
		tagged = append(tagged, u.Name)
	}
	return tagged, err
}

// SetMeterStatus sets the meter status of a unit, or of all current units of an application or the model.
func (t *Txn) SetMeterStatus(tag names.Tag, status api.MeterStatus) error {
	switch {
	case !slices.Contains([]api.MeterCode{api.MeterGreen, api.MeterAmber, api.MeterRed}, status.Code):
		return invalid("invalid meter status %q, expected GREEN, AMBER or RED", status.Code)
	case len(status.Info) > maxMeterInfo, strings.ContainsRune(status.Info, 0): // it goes into a hook's environment
		return invalid("a meter's info is limited to %d bytes, none of them zero", maxMeterInfo)
	}
	tagged, err := t.unitsTagged(tag)
	if err == nil && len(tagged) == 0 {
		err = invalid("%s has no units", names.ReadableString(tag))
	}
	for _, unit := range tagged {
		if meters.Value(t, unit).Status != status {
			meters.Put(t, unit, meterDoc{Status: status, Revision: api.Revision(t.Revision())})
		}
	}
	return err
}

// Meter returns the wanted state of a unit's meter.
func (v View) Meter(self string) (api.Meter, error) {
	u, err := v.unit(self)
	meter := meters.Value(v, self)
	return api.Meter{
		Revision: meter.Revision, Status: cmp.Or(meter.Status, api.MeterStatus{Code: api.MeterNotSet}), Life: u.Life,
	}, err
}

// Started reports whether a unit is alive and its uniter is idle with nothing to handle. That is never true
// before the start hook has succeeded.
func (v View) Started(self string) (bool, error) {
	wanted, err := v.UnitRevision(self)
	u, s := units.Shared(v, self), settlement{View: v}
	atRest := s.caughtUp(self, api.ByUniter, wanted) && v.status(unitAgentStatus, self).Code == api.StatusIdle
	return atRest && u.Life == api.Alive && u.Charm != "", err
}

// meterHandled reports whether a unit's charm has been told of its meter status.
func (s *settlement) meterHandled(unit string) bool {
	meter, set := meters.Get(s.View, unit)
	return !set || s.caughtUp(unit, api.ByMetering, meter.Revision)
}

func (t *Txn) removeMetrics(unit string) {
	metrics.Delete(t, unit)
	meters.Delete(t, unit)
}
