package state

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
)

func TestMetricRecords(t *testing.T) {
	withModel(t, func(m *Model) error {
		return m.Change(t.Context(), func(txn *Txn) error {
			checkMetricRecords(t, txn, txn.addUnit("app", "0", ""))
			return nil
		})
	})
}

func checkMetricRecords(t *testing.T, txn *Txn, unit string) {
	add := func(key, value string, age time.Duration) {
		if err := txn.AddMetrics(unit, []api.Metric{{Key: key, Value: value, Time: txn.now.Add(-age)}}); err != nil {
			t.Error(err)
		}
	}
	want := func(after string, series int, stalest string) {
		t.Helper()
		if got, err := txn.Metrics(names.NewUnitTag(unit)); len(got) != series ||
			got[0].Key+"="+got[0].Value != stalest {
			t.Errorf("after %s: got %v, %v; want %d series from %s", after, got, err, series, stalest)
		}
	}

	add("users", "1", 2*time.Hour)
	add("users", "2", time.Hour)
	add("users", "2", time.Hour)
	add("users", "1", 2*time.Hour)
	want("batches were sent again", 1, "users=2")

	add("users", "3", -time.Hour)
	add("users", "4", time.Hour)
	want("a clock was put right", 1, "users=4")

	for n := range maxSeries {
		add("key"+strconv.Itoa(n), "0", 0)
	}
	want("one series too many", maxSeries, "key0=0")

	for _, bad := range [][]api.Metric{{{Key: "users", Value: "many"}}, make([]api.Metric, api.MaxMetrics+1)} {
		if err := txn.AddMetrics(unit, bad); !errors.Is(err, api.ErrNotValid) {
			t.Errorf("a bad batch of %d gave %v", len(bad), err)
		}
	}

	if err := txn.SetMeterStatus(names.NewUnitTag(unit), api.MeterStatus{Code: api.MeterRed}); err != nil {
		t.Error(err)
	}
	txn.removeUnit(units.Value(txn, unit))
	if len(metrics.Value(txn, unit)) > 0 || meters.Value(txn, unit) != (meterDoc{}) {
		t.Error("a removed unit still has records")
	}
}
