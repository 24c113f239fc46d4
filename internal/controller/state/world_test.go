package state_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// This file plays the parts of a model's agents, so that a scenario runs to its end with no process but the test.

type edit = func(*state.Txn) error

var charmFiles = map[string]controllertest.Files{
	"db": {
		"metadata.yaml": "name: db\nprovides: {sql: sql, admin: http}\npeers: {ring: ring}",
		"config.yaml":   "options: {size: {type: int, default: 0}}",
	},
	"web": {
		"metadata.yaml": "name: web\nrequires: {sql: sql}\nresources: {site: {type: file, filename: site}}\n" +
			"storage: {cache: {type: filesystem, multiple: {range: 0-3}}}",
		"lxd-profile.yaml": "config: {security.nesting: 'true'}",
	},
	"log": {"metadata.yaml": "name: log\nsubordinate: true\n" +
		"requires: {host: {interface: juju-info, scope: container}}"},
}

// fixture is a controller that many scenarios share, each with models of its own.
type fixture struct {
	*controllertest.Controller
	charms map[string]*charm.Charm
}

func newFixture(t *testing.T, p provider.Provider) fixture {
	return fixtureOn(t, controllertest.On(t, p))
}

func fixtureOn(t *testing.T, controller *controllertest.Controller) fixture {
	f := fixture{controller, map[string]*charm.Charm{}}
	for name, files := range charmFiles {
		archive := f.Pack(name, files)
		c, err := charm.ReadArchive(bytes.NewReader(archive), int64(len(archive)))
		check(t, err)
		f.charms[name] = c
	}
	return f
}

// atEveryStep runs a scenario with a fault at each write in turn, from when it calls Inject.
func atEveryStep(t *testing.T, scenario func(*world, *controllertest.Fault)) {
	t.Parallel()
	f := newFixture(t, &providertest.Fake{})
	controllertest.AtEveryStep(t, func(t *testing.T, fault *controllertest.Fault) { scenario(f.newWorld(t), fault) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is the models of one scenario, and their agents.
type world struct {
	fixture fixture
	t       *testing.T
	models  []model
	relayed map[string]api.Side // the last side that was delivered, by link and direction
}

func (f fixture) newWorld(t *testing.T) *world {
	return &world{fixture: f, t: t, relayed: map[string]api.Side{}}
}

type model struct {
	*controllertest.Controller
	*world
}

// newModel adds a model with one unit of each principal application.
func (w *world) newModel(applications ...string) model {
	m := model{w.fixture.NewModel(w.t), w}
	w.models = append(w.models, m)
	for _, name := range applications {
		m.must(w.deploy(name))
	}
	return m
}

func (w *world) deploy(name string) edit {
	return func(t *state.Txn) error {
		d := state.Deployment{Name: name, Charm: t.AddCharm(w.fixture.charms[name], name)}
		if !w.fixture.charms[name].Meta.Subordinate {
			d.Units = 1
		}
		return t.Deploy(d)
	}
}

func relate(specs ...string) edit {
	return func(t *state.Txn) error {
		_, err := t.AddRelation(specs)
		return err
	}
}

// retry repeats a call that the fault has failed. The repeat may find that the first try took effect.
func retry(call func() error) error {
	err := call()
	if !errors.Is(err, controllertest.ErrFault) {
		return err
	}
	if err = call(); isAny(err, rpc.AlreadyExists, rpc.NotFound, rpc.Dead, rpc.ModelNotFound) {
		return nil
	}
	return err
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func (m model) try(e edit) error {
	return retry(func() error { return m.Model.Change(m.t.Context(), e) })
}

func (m model) must(e edit) {
	m.t.Helper()
	check(m.t, m.try(e))
}

func (m model) unit(name string) api.Unit { return wantedBy(m.t, m.Controller, name) }

func (m model) gone() bool {
	_, err := m.Model.Migration()
	return errors.Is(err, rpc.ModelNotFound)
}

// consume gives m a saas for the offer of that name in another model.
func (m model) consume(from model, name string) error {
	var arg params.ConsumeArg
	arg.Controller.Addresses = []string{m.Address}
	if err := from.try(func(t *state.Txn) (err error) {
		arg.OfferDetails, arg.Macaroon, err = t.AddConsumer(name)
		return err
	}); err != nil {
		return err
	}
	arg.Alias = "remote"
	return m.try(func(t *state.Txn) error { return t.Consume(arg) })
}

// call is a request that an agent has decided on. The model may change before it arrives.
type call struct {
	agent string
	send  func() error
}

// calls returns the next request of each agent that has work to do.
func (w *world) calls() (all []call) {
	for i, m := range w.models {
		if m.gone() {
			continue
		}
		work := look(w.t, m.Controller, agentsWork)
		for _, agent := range slices.Sorted(maps.Keys(work)) {
			all = append(all, call{fmt.Sprint(i, " ", agent), func() error { return m.try(work[agent]) }})
		}
		for _, link := range look(w.t, m.Controller, func(v state.View) ([]api.Link, error) { return v.Links(), nil }) {
			all = append(all, m.relay(link)...)
		}
	}
	return all
}

// send makes a call. Like a real agent, it allows that the call's subject may have gone meanwhile.
func (w *world) send(c call) {
	w.t.Helper()
	if err := c.send(); err != nil && !isAny(err, rpc.NotFound, rpc.Dead, rpc.NotLeader, rpc.ModelNotFound) {
		w.t.Fatalf("%s: %v", c.agent, err)
	}
}

// settle runs the agents until none has work left.
func (w *world) settle() {
	w.t.Helper()
	var calls []call
	for range 100 {
		calls = w.calls()
		if len(calls) == 0 {
			return
		}
		for _, c := range calls {
			w.send(c)
		}
	}
	w.t.Fatalf("the agents never finish: %v", calls)
}

func agentsWork(v state.View) (map[string]edit, error) {
	work := map[string]edit{}
	machines, err := v.Machines()
	for _, m := range machines.List {
		hosted, _ := v.Machine(m.ID) // it has just been listed
		switch {
		case m.Life == api.Dead:
			work["provisioner "+m.ID] = func(t *state.Txn) error { return t.RemoveMachine(m.ID) }
		case m.Instance.ID == "":
			work["provisioner "+m.ID] = startMachine(m.ID)
		case m.Life == api.Dying && len(hosted.Units) == 0:
			work["machiner "+m.ID] = func(t *state.Txn) error { return t.EnsureMachineDead(m.ID) }
		default:
			addUnitsWork(v, m.ID, hosted, work)
		}
	}
	profiled, _ := v.MachineProfiles() // it cannot fail
	for _, m := range profiled {
		if !reflect.DeepEqual(m.Wanted, m.Applied) {
			result := api.ProfileResult{Machine: m.Machine, Instance: m.Instance, Profiles: m.Wanted}
			result.Status.Code = api.StatusApplied
			work["mutater "+m.Machine] = func(t *state.Txn) error { return t.SetProfileResult(result) }
		}
	}
	return work, err
}

const agentPassword = "a password that is long enough"

func startMachine(id string) edit {
	return func(t *state.Txn) error {
		instance := provider.Instance{ID: "i-" + id, Machine: id}
		if err := t.SetInstance(instance); err != nil {
			return err
		}
		instance.Addresses = []string{"192.0.2." + id}
		return errors.Join(t.SetInstance(instance), t.SetPassword(id, agentPassword),
			t.SetAgentStatus(id, api.Status{Code: api.StatusStarted}))
	}
}

func addUnitsWork(v state.View, machine string, hosted api.Machine, work map[string]edit) {
	unprepared, _ := v.UnpreparedUnits(machine) // the machine exists
	for name, life := range hosted.Units {
		switch {
		case life == api.Dead:
			work["unit "+name] = func(t *state.Txn) error { return t.RemoveUnit(machine, name) }
		case slices.Contains(unprepared, name):
			login := api.Credentials{Name: name, Password: agentPassword}
			work["unit "+name] = func(t *state.Txn) error { return t.PrepareUnit(machine, login) }
		default:
			if next := uniterWork(v, name); next != nil {
				work["unit "+name] = next
			}
		}
	}
}

// uniterWork enters and leaves relations, ends actions, leads and dies. It returns nil if the unit is idle.
func uniterWork(v state.View, name string) edit {
	u, _ := v.Unit(name) // the unit exists
	last, _ := v.Progress(name)
	var entered, wanted []int
	_ = json.Unmarshal(last.State, &entered) // it is empty at first
	for _, r := range u.Relations {
		if r.Life == api.Alive && u.Life == api.Alive {
			wanted = append(wanted, r.ID)
		}
	}
	c := api.Commit{Enter: except(wanted, entered), Leave: except(entered, wanted)}
	c.Progress.Sequence = last.Sequence + 1
	c.Progress.State, _ = json.Marshal(wanted)
	if len(u.Actions) > 0 {
		c.Action = &api.ActionResult{ID: u.Actions[0].ID}
	}
	switch {
	case len(c.Enter)+len(c.Leave) > 0, c.Action != nil:
		return func(t *state.Txn) error { return t.Commit(name, c) }
	case u.Life == api.Dying && len(u.Subordinates) == 0:
		return func(t *state.Txn) error { return t.EnsureUnitDead(name) }
	case u.Life == api.Alive && u.Leader == "":
		return func(t *state.Txn) error {
			_, err := t.ClaimLeadership(name, time.Minute)
			return err
		}
	}
	return nil
}

func except(all, unwanted []int) []int {
	return slices.DeleteFunc(slices.Clone(all), func(id int) bool { return slices.Contains(unwanted, id) })
}

// relay does the work of the remote-relations worker for one of m's links.
func (m model) relay(link api.Link) (calls []call) {
	offer := m.models[slices.IndexFunc(m.models, func(other model) bool { return other.Model.UUID == link.ModelUUID })]
	theirs, err := offer.side(state.View.OfferSide, link.Name)
	if isAny(err, rpc.Dead, rpc.ModelNotFound) {
		end := func(t *state.Txn) error { return t.EndLink(link.Name) }
		return []call{{"end link", func() error { return m.try(end) }}}
	}
	check(m.t, err)
	forward := func(direction string, side api.Side, to model, receive edit) {
		if key := link.Name + direction; !reflect.DeepEqual(side, m.relayed[key]) {
			calls = append(calls, call{direction, func() error {
				m.relayed[key] = side
				return to.try(receive)
			}})
		}
	}
	ours, err := m.side(state.View.ConsumerSide, link.Name)
	check(m.t, err)
	forward("to offer", ours, offer, func(t *state.Txn) error { return t.ReceiveFromConsumer(link.Name, ours) })
	forward("to consumer", theirs, m, func(t *state.Txn) error { return t.ReceiveFromOffer(theirs) })
	return calls
}

func (m model) side(read func(state.View, string) (api.Side, error), link string) (api.Side, error) {
	return state.Read(m.Model, func(v state.View) (api.Side, error) {
		side, err := read(v, link)
		if err != nil {
			return side, err
		}
		return side, m.Model.FillSecrets(v, side)
	})
}

// write has a unit's hook write to a bag.
func write(unit string, bag api.Bag, value string) edit {
	change := api.RelationEdit{Bag: bag, Edit: api.Edit{"key": value}}
	return hook(unit, api.Commit{Changes: api.Changes{Relations: []api.RelationEdit{change}}})
}

// hook commits a hook. The sequence number is fixed by the first try, so that a retry is a true repeat.
func hook(unit string, c api.Commit) edit {
	return func(t *state.Txn) error {
		if last, _ := t.Progress(unit); c.Progress.Sequence == 0 { // Commit reports a missing unit
			c.Progress.Sequence, c.Progress.State = last.Sequence+1, last.State
		}
		return t.Commit(unit, c)
	}
}

// relation returns a unit's relation on an endpoint.
func (m model) relation(unit, endpoint string) (api.Relation, bool) {
	for _, r := range m.unit(unit).Relations {
		if r.Endpoint == endpoint {
			return r, true
		}
	}
	return api.Relation{}, false
}

// wantSeen checks the values that the members across a unit's endpoint have written.
func (m model) wantSeen(unit, endpoint string, want ...string) {
	m.t.Helper()
	r, _ := m.relation(unit, endpoint)
	var got []string
	for _, member := range slices.Sorted(maps.Keys(r.Members)) {
		got = append(got, look(m.t, m.Controller, func(v state.View) (api.Settings, error) {
			return v.RelationData(unit, api.Bag{Relation: r.ID, Owner: member})
		})["key"])
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("%s sees %q on %s, want %q", unit, got, endpoint, want)
	}
}

// keys returns those of the model's records that start with any of the prefixes.
func (m model) keys(prefixes ...string) []string {
	return look(m.t, m.Controller, func(v state.View) (keys []string, _ error) {
		for raw := range v.RawFrom("") {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(raw.Key(), prefix) }) {
				keys = append(keys, raw.Key())
			}
		}
		return keys, nil
	})
}

// wantNone checks that no record's key starts with any of the prefixes.
func (m model) wantNone(prefixes ...string) {
	m.t.Helper()
	if left := m.keys(prefixes...); len(left) > 0 {
		m.t.Errorf("these records are left: %q", left)
	}
}

// wantEmpty checks that the model has only the records that outlast all its contents.
func (m model) wantEmpty() {
	m.t.Helper()
	lasting := m.keys("model/", "counter/", "charm/", "blob/", "action/", "consumer/", "agent/model",
		"stamp/model", "stamp/machines", "stamp/firewall", "migration/")
	left := slices.DeleteFunc(m.keys(""), func(key string) bool { return slices.Contains(lasting, key) })
	if len(left) > 0 {
		m.t.Errorf("these records are left: %q", left)
	}
}
