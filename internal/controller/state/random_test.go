package state_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/dev/seed"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var histories = flag.Int("histories", 2, "how many random histories to try")

// The controller checks the stamps of every change, so this also searches for a forgotten stamp.
func TestRandomHistoryCanBeTornDown(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out the random histories")
	}
	t.Parallel()
	f := newFixture(t, &providertest.Fake{})
	for i := range *histories {
		t.Run(fmt.Sprint("history ", i), func(t *testing.T) {
			w, random := f.newWorld(t), seed.Rand(t)
			offer, consumer := offerAndConsumer(w)
			relateToOffer(offer, consumer)
			for range 200 {
				// The agents decide before the operator acts, so their calls may be out of date.
				calls, m := w.calls(), pick(random, w.models)
				m.actAtRandom(random, offer)
				for _, c := range calls {
					if random.IntN(3) > 0 {
						w.sendLate(c)
					}
				}
			}
			for _, m := range w.models {
				m.dismantle(i%2 == 1)
				w.settle()
				m.wantEmpty()
			}
		})
	}
}

// sendLate is send for a call that may arrive after a hook's commit, or after the loss of an instance.
func (w *world) sendLate(c call) {
	w.t.Helper()
	w.send(call{c.agent, func() error {
		if err := c.send(); !strings.Contains(fmt.Sprint(err), "does not follow commit") &&
			!errors.Is(err, rpc.NotValid) {
			return err
		}
		return nil
	}})
}

// pick returns the zero value if there are no items.
func pick[T any](random *rand.Rand, items []T) (item T) {
	if len(items) > 0 {
		item = items[random.IntN(len(items))]
	}
	return item
}

// actAtRandom does one thing that an operator, a charm or a cloud might. The model may refuse it.
func (m model) actAtRandom(random *rand.Rand, offer model) {
	m.t.Helper()
	id := func(kind string) string { return strings.TrimPrefix(pick(random, m.keys(kind+"/")), kind+"/") }
	app, unit, machine := pick(random, []string{"db", "web", "log"}), id("unit"), id("machine")
	other, n := pick(random, []string{"db", "web", "log", "remote"}), random.IntN(3)
	force := random.IntN(4) == 0
	value := strconv.Itoa(n)

	common := map[string]edit{
		"deploy": m.deploy(app),
		"relate": relate(app, other),
		"scale":  func(t *state.Txn) error { return t.Scale(app, new(n+1), 0) },
		"hook": func(t *state.Txn) error {
			u, err := t.Unit(unit)
			if err != nil {
				return err
			}
			return hook(unit, randomCommit(random, u))(t)
		},
	}
	rare := map[string]edit{
		"unrelate":           unrelate(force, app, other),
		"remove application": func(t *state.Txn) error { return t.DestroyApplication(app, force) },
		"remove unit":        func(t *state.Txn) error { return t.DestroyUnit(unit, force) },
		"remove machine":     func(t *state.Txn) error { return t.DestroyMachine(machine, force) },
		"remove saas":        func(t *state.Txn) error { return t.DestroySaas("remote", force) },
		"remove offer":       func(t *state.Txn) error { return t.DestroyOffer("db", force) },
		"offer": func(t *state.Txn) error {
			return t.AddOffer("db", "db", []string{"sql", "admin"}[:1+n%2])
		},
		"place": func(t *state.Txn) error {
			_, err := t.AddUnits(app, 1, []string{machine})
			return err
		},
		"configure": func(t *state.Txn) error { return t.ChangeConfig(app, map[string]string{"size": value}, nil) },
		"refresh": func(t *state.Txn) error {
			url := t.AddCharm(m.fixture.charms[app], app)
			return t.SetCharm(params.SetCharmArgs{Application: app, CharmURL: url, ForceUnits: force})
		},
		"attach": func(t *state.Txn) error {
			return t.SetResource(state.ResourceTarget{
				Application: app, Name: "site",
			}, state.ResourceFile{SHA256: value})
		},
		"expose":   func(t *state.Txn) error { return t.Expose(app, nil) },
		"unexpose": func(t *state.Txn) error { return t.Unexpose(app, nil) },
		"model config": func(t *state.Txn) error {
			return t.ChangeSettings(map[string]string{"metrics-address": ":910" + value, "metrics-allow": "::/0"}, nil)
		},
		"upgrade": func(t *state.Txn) error { return t.BeginUpgrade("9.0." + value) },
		"resolve": func(t *state.Txn) error { return t.Resolve(unit, api.ResolveRetry) },
		"exec": func(t *state.Txn) error {
			if _, err := t.Receiver(unit); err != nil {
				return err
			}
			_, err := t.EnqueueCommand(unit, "true", 0)
			return err
		},
		"start action": func(t *state.Txn) error {
			u, _ := t.Unit(unit) // StartAction refuses a missing unit
			return t.StartAction(unit, pick(random, u.Actions).ID)
		},
		"meter": func(t *state.Txn) error {
			code := []api.MeterCode{api.MeterGreen, api.MeterAmber, api.MeterRed}[n]
			return t.SetMeterStatus(names.NewApplicationTag(app), api.MeterStatus{Code: code})
		},
		"leader-set": func(t *state.Txn) error {
			u, err := t.Unit(unit)
			if err != nil {
				return err
			}
			return t.EditLeaderSettings(u.Name, api.Edit{"key": value})
		},
		"secret-get": func(t *state.Txn) error {
			_, err := t.ReadSecret(unit, api.SecretQuery{ID: secretID, Refresh: force})
			return err
		},
		"new address": func(t *state.Txn) error {
			return t.SetInstance(provider.Instance{
				ID: "i-" + machine, Machine: machine, Addresses: []string{"2001:db8::" + value},
			})
		},
		"lose instance": func(t *state.Txn) error {
			return t.ForgetInstance(provider.Instance{ID: "i-" + machine, Machine: machine})
		},
	}
	choices := pick(random, []map[string]edit{common, rare})
	name := pick(random, slices.Sorted(maps.Keys(choices)))
	err := m.try(choices[name])
	if name == "remove saas" && errors.Is(err, rpc.NotFound) {
		err = m.consume(offer, "db")
	}
	if err != nil &&
		!isAny(err, rpc.NotValid, rpc.NotFound, rpc.AlreadyExists, rpc.Dead, rpc.NotLeader, rpc.Unauthorized) {
		m.t.Fatalf("%s (%s, %s, machine %s): %v", name, app, unit, machine, err)
	}
}

func randomCommit(random *rand.Rand, u api.Unit) (c api.Commit) {
	r, n := pick(random, u.Relations), random.IntN(3)
	owner, value := pick(random, []string{u.Name, u.Application}), strconv.Itoa(n)
	switch random.IntN(7) {
	case 0:
		c.Changes.Ports = &[]api.OpenedPort{{Range: api.PortRange{Protocol: "tcp", From: 80 + n, To: 80 + n}}}
	case 1:
		c.Changes.Storage = map[string]int{"cache": 1}
	case 2:
		change := api.SecretChange{ID: secretID, Content: holding(value), Expires: time.Now().Add(time.Hour)}
		change.Grants = &[]api.SecretGrant{{Relation: r.ID, To: r.Application}}
		if n == 0 {
			change.Owner = owner
		}
		c = changing(change)
	case 3:
		c.Progress.Failed, c.AgentStatus = true, &api.Status{Code: api.StatusError}
	default:
		c.Changes.Relations = []api.RelationEdit{{
			Bag: api.Bag{Relation: r.ID, Owner: owner}, Edit: api.Edit{"key": value},
		}}
	}
	return c
}
