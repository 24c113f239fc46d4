package firewaller_test

import (
	"context"
	"errors"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/workers/firewaller"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

const modelUUID = "0d5c2e4e-6a53-4f0b-8f36-3f0c5d0a7b11"

type rules = map[string][]provider.Rule

var (
	web   = provider.Rule{Protocol: "tcp", From: 80, To: 80, Source: "0.0.0.0/0"}
	admin = provider.Rule{Protocol: "tcp", From: 9000, To: 9010, Source: "10.0.0.0/8"}
)

// world is a model with the machines 0 and 1, and its cloud.
type world struct {
	fake    providertest.Fake
	wanted  workertest.Watched[api.Ingress]
	results chan api.IngressResult
}

func newWorld() *world {
	w := &world{results: make(chan api.IngressResult, 100)}
	for _, id := range []string{"0", "1"} {
		w.fake.Put(providertest.Instance{Instance: provider.Instance{ID: "i-" + id, Machine: id}, Model: modelUUID})
	}
	return w
}

func (w *world) WatchIngress(ctx context.Context) iter.Seq2[api.Ingress, error] {
	return w.wanted.Watch(ctx)
}

func (w *world) Ingress(ctx context.Context) (ingress api.Ingress, err error) {
	for ingress, err = range w.wanted.Watch(ctx) {
		break
	}
	return ingress, err
}

func (w *world) SetIngressResult(_ context.Context, result api.IngressResult) error {
	w.results <- result
	return nil
}

func (w *world) open(ctx context.Context) (provider.Cloud, error) {
	return w.fake.Open(ctx, provider.Config{ModelUUID: modelUUID})
}

func (w *world) run(t *testing.T, cloud func(context.Context) (provider.Cloud, error)) *workertest.Worker {
	return workertest.Start(t, firewaller.Run,
		firewaller.Config{API: w, Cloud: cloud, Logger: workertest.Logger(), Registerer: prometheus.NewRegistry()})
}

func (w *world) wantResult(t *testing.T, revision api.Revision, failures map[string]string) {
	t.Helper()
	workertest.Want(t, "result", <-w.results, api.IngressResult{Revision: revision, Failures: failures})
}

func TestDriftIsRepairedAndNothingElseIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.fake.PutRules(modelUUID, "0", admin, web)
		w.fake.PutRules(modelUUID, "1", web)
		w.fake.PutRules(modelUUID, "7", web) // removed while the worker was down
		w.wanted.Set(api.Ingress{Revision: 1, Rules: rules{"0": {web, admin}, "1": nil}})
		w.run(t, w.open)
		w.wantResult(t, 1, map[string]string{})
		workertest.Want(t, "rules", w.fake.Rules(modelUUID), rules{"0": {admin, web}})
		workertest.Want(t, "writes", len(w.fake.Calls(providertest.Call{Method: "SetRules"})), 2)

		w.fake.PutRules(modelUUID, "0", admin)
		time.Sleep(time.Hour)
		synctest.Wait()
		workertest.Want(t, "rules", w.fake.Rules(modelUUID), rules{"0": {web, admin}})
		workertest.Want(t, "writes", len(w.fake.Calls(providertest.Call{Method: "SetRules"})), 3)
		workertest.Want(t, "further results", len(w.results), 0)
	})
}

func TestAFailureIsOneMachines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		mend := w.fake.Before(providertest.Call{Method: "SetRules", Machine: "0"},
			providertest.Fail(errors.New("quota")))
		failed := map[string]string{"0": "cannot set the firewall's rules: quota"}
		w.wanted.Set(api.Ingress{Revision: 1, Rules: rules{"0": {web}, "1": {web}}})
		w.run(t, w.open)
		w.wantResult(t, 1, failed)
		w.wanted.Set(api.Ingress{Revision: 2, Rules: rules{"0": {web}, "1": {admin}}})
		w.wantResult(t, 2, failed)
		workertest.Want(t, "rules", w.fake.Rules(modelUUID), rules{"1": {admin}})
		workertest.Want(t, "tries", len(w.fake.Calls(providertest.Call{Method: "SetRules", Machine: "0"})), 1)

		mend()
		w.wantResult(t, 2, map[string]string{})
		workertest.Want(t, "rules", w.fake.Rules(modelUUID), rules{"0": {web}, "1": {admin}})
	})
}

func TestAFirewallThatHangsIsSeenToFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		mend := w.fake.Before(providertest.Call{Method: "Rules"}, providertest.Hang)
		w.wanted.Set(api.Ingress{Revision: 1, Rules: rules{"0": {web}}})
		w.run(t, w.open)
		w.wantResult(t, 1, map[string]string{"0": "cannot read the firewall's rules: context deadline exceeded"})
		workertest.Want(t, "rules", len(w.fake.Rules(modelUUID)), 0)
		mend()
		w.wantResult(t, 1, map[string]string{})
	})
}

func TestACloudWithNoFirewallGetsNoCalls(t *testing.T) {
	w := newWorld()
	worker := w.run(t, func(context.Context) (provider.Cloud, error) { return struct{ provider.Cloud }{}, nil })
	if err := worker.Wait(); err != nil || len(w.results) > 0 {
		t.Errorf("got %v, with %d results", err, len(w.results))
	}
}

func TestAFailingMachineDegradesTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		mend := w.fake.Before(providertest.Call{Method: "SetRules", Machine: "1"},
			providertest.Fail(errors.New("quota")))
		w.wanted.Set(api.Ingress{Revision: 1, Rules: rules{"0": {web}, "1": {web}}})
		h := workertest.Host(t, firewaller.Run, func() firewaller.Config {
			return firewaller.Config{
				API: w, Cloud: w.open, Logger: workertest.Logger(), Registerer: prometheus.NewRegistry(),
			}
		})
		<-w.results
		synctest.Wait()
		workertest.Want(t, "health", h.Health(),
			"machine 1: cannot set the firewall's rules: quota; next retry at 2000-01-01T00:00:02Z")
		mend()
		<-w.results
		synctest.Wait()
		workertest.Want(t, "health", h.Health(), "")
	})
}
