package providertest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
)

func TestFakeConforms(t *testing.T) {
	providertest.Suite{Provider: &providertest.Fake{}, NoAgents: true}.Run(t)
}

func TestFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fake providertest.Fake
		start := func(machine string, wantErr error, wantInstances int) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := fake.Cloud("model").StartInstance(ctx, provider.StartParams{Machine: machine})
			if got := len(fake.Instances()); !errors.Is(err, wantErr) || got != wantInstances {
				t.Fatalf("machine %s: got %v and %d instances, want %v and %d",
					machine, err, got, wantErr, wantInstances)
			}
		}
		first, full := providertest.Call{Method: "StartInstance", Machine: "0"}, errors.New("the cloud is full")
		mend := fake.Before(first, providertest.Fail(full))
		start("0", full, 0)
		start("1", nil, 1)
		mend()
		fake.After(first, providertest.Hang)
		start("0", context.DeadlineExceeded, 2)

		if calls := fake.Calls(first); len(calls) != 2 {
			t.Errorf("the calls for machine 0 are %v", calls)
		}
		fake.Vanish("fake-1")
		fake.Put(providertest.Instance{Instance: provider.Instance{ID: "foreign"}})
		if listed, err := fake.Cloud("model").Instances(t.Context()); err != nil || len(listed) != 1 ||
			listed[0].Machine != "0" {
			t.Errorf("listed %v, %v", listed, err)
		}
	})
}
