package undertaker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/undertaker"
)

// world is a real controller's model with one instance in a fake cloud, and its undertaker.
type world struct {
	*controllertest.Controller
	t      *testing.T
	fake   providertest.Fake
	user   *rpc.Client // of the controller
	worker *workertest.Worker
}

type nobody struct{}

func (nobody) Unlock() error                  { return nil }
func (nobody) Lockdown(context.Context) error { return nil }

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t}
	w.Controller = controllertest.On(t, &w.fake)
	w.fake.Put(providertest.Instance{Instance: provider.Instance{ID: "i-9", Machine: "9"}, Model: w.Model.UUID})
	target := w.UserTarget()
	target.ModelUUID = ""
	var err error
	if w.user, err = rpc.Dial(t.Context(), target); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.user.Close)
	w.worker = workertest.Start(t, undertaker.Run, undertaker.Config{
		API: w.Dial(state.ModelAgent).Undertaker(), Guard: nobody{},
		Logger: loggo.NewContext(loggo.CRITICAL).GetLogger("undertaker"),
		Cloud:  func(context.Context) (provider.Cloud, error) { return w.fake.Cloud(w.Model.UUID), nil },
	})
	return w
}

func (w *world) destroy(force bool) error {
	arg := params.DestroyModelArg{Tag: "model-" + w.Model.UUID, Force: force, MaxWait: new(60 * time.Nanosecond)}
	outcomes, err := params.DestroyModels.Call(w.t.Context(), w.user,
		params.DestroyModelsArgs{Models: []params.DestroyModelArg{arg}})
	if err != nil {
		w.t.Fatal(err)
	}
	return outcomes.Results[0].Err()
}

func (w *world) begin(force bool) {
	w.t.Helper()
	if err := w.destroy(force); err != nil {
		w.t.Fatal(err)
	}
}

// await follows the removal as the CLI does, until it mentions some text or has ended.
func (w *world) await(text string) params.Removal {
	w.t.Helper()
	for digest := ""; ; {
		next, err := params.WatchRemoval.Call(w.t.Context(), w.user,
			rpc.Box[params.Entity]{Value: params.Entity{Tag: "model-" + w.Model.UUID}, Digest: digest})
		if err != nil {
			w.t.Fatal(err)
		}
		digest = next.Digest
		if next.Value.Gone || text != "" && strings.Contains(fmt.Sprint(next.Value), text) {
			workertest.Want(w.t, "whether it is gone", next.Value.Gone, text == "")
			return next.Value
		}
	}
}

func (w *world) wantGone(leftBehind ...string) {
	w.t.Helper()
	workertest.Want(w.t, "what is left behind", w.await("").LeftBehind, leftBehind)
	if err := w.worker.Wait(); err != nil {
		w.t.Errorf("the undertaker ended with %v", err)
	}
	err := w.destroy(false)
	if !errors.Is(err, rpc.ModelNotFound) || !strings.HasSuffix(err.Error(), strings.Join(leftBehind, "; ")) {
		w.t.Errorf("destroying it again gives %v", err)
	}
}

func (w *world) enrol() {
	w.Change(func(t *state.Txn) error {
		id, err := t.EnrolMachine(provider.Instance{ID: "manual:host"})
		return errors.Join(err, t.SetPassword(id, w.Password(id)))
	})
}

func TestMachinesWithNoAgentBlockNothing(t *testing.T) {
	w := newWorld(t)
	w.enrol()
	w.Change(func(t *state.Txn) error { _, err := t.AddMachine("", constraints.Value{}); return err })
	url := w.AddCharm("app")
	w.Change(func(t *state.Txn) error {
		return t.Deploy(state.Deployment{Name: "app", Charm: url, Units: 2, Machines: []string{"0", "1"}})
	})
	w.begin(false)
	w.wantGone()
	workertest.Want(t, "the instances", w.fake.Instances(), nil)
}

func TestAFailureIsShownAndRetried(t *testing.T) {
	w := newWorld(t)
	mend := w.fake.Before(providertest.Call{Method: "Destroy"}, providertest.Fail(errors.New("quota")))
	w.begin(false)
	w.await("in its cloud: quota")
	w.begin(false)
	mend()
	w.wantGone()
}

func TestForceTakesOverFromACloudThatHangs(t *testing.T) {
	w := newWorld(t)
	hanging := make(chan struct{})
	var mend func()
	mend = w.fake.Before(providertest.Call{Method: "Destroy"}, func(ctx context.Context) error {
		mend()
		close(hanging)
		return providertest.Hang(ctx)
	})
	w.begin(false)
	<-hanging
	w.await("is being deleted")
	w.begin(true)
	w.wantGone()
}

func TestForceListsWhatItLeaves(t *testing.T) {
	w := newWorld(t)
	w.fake.Before(providertest.Call{Method: "Destroy"}, providertest.Fail(errors.New("quota")))
	w.enrol()
	machine := w.Dial("0")
	started := api.Handled{By: api.ByMachiner, Status: &api.Status{Code: api.StatusStarted}}
	if err := machine.SetHandled(t.Context(), started); err != nil {
		t.Fatal(err)
	}
	machine.Close()
	w.begin(false)
	w.await("its agent is not connected")
	w.begin(true)
	w.wantGone(
		"the agent of machine 0 on manual:host, unless the client that enrolled it can remove that",
		"the instance i-9 of machine 9",
		"whatever else the model has in its cloud: cannot delete what the model has in its cloud: quota")
}
