package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
)

// maxCheckedUnits turns the check off for large models, because it reads the whole model twice.
const maxCheckedUnits = 50

// CheckStamps makes every later change fail if it alters what an agent reads without advancing the revision
// that goes with it. Such a change would let a hook be skipped while `plenum wait` succeeds. It is for tests.
func (c *Controller) CheckStamps() { c.checksStamps.Store(true) }

// revisioned is something that an agent reads, and the revision that tells the agent to read it again.
type revisioned struct {
	revision api.Revision
	json     []byte
}

func (t *Txn) checkStamps() error {
	if units.Count(t) > maxCheckedUnits {
		return nil
	}
	firewall := t.traits().Firewall
	before, errBefore := View{t.Before()}.revisionedViews(firewall)
	after, errAfter := t.revisionedViews(firewall)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return fmt.Errorf("cannot check the change's stamps: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, existed := before[name]
		now := after[name]
		changed := !bytes.Equal(old.json, now.json)
		if existed && (now.revision < old.revision || changed && now.revision == old.revision) {
			return fmt.Errorf("missing stamp: %s went from %s at revision %d to %s at revision %d",
				name, old.json, old.revision, now.json, now.revision)
		}
	}
	return nil
}

// revisionedViews returns, by name, everything that agents follow by its revision.
func (v View) revisionedViews(firewall bool) (views map[string]revisioned, err error) {
	views = map[string]revisioned{}
	// add clears the revision, so that it is not compared as part of the value that holds it.
	add := func(name string, revision *api.Revision, value any, readErr error) {
		at := *revision
		*revision = 0
		data, encodeErr := json.Marshal(value)
		views[name], err = revisioned{at, data}, errors.Join(err, readErr, encodeErr)
	}

	model := v.Model()
	add("the model", &model.Revision, &model, nil)
	for name, u := range units.All(v) {
		unit, err := v.Unit(name)
		unit.Meter = api.MeterStatus{} // the uniter reads it before each hook, and does not wake for it
		add(describe(name), &unit.Revision, &unit, err)
		meter, err := v.Meter(name)
		add("the meter of "+name, &meter.Revision, meter.Status, err)
		for _, id := range applications.Value(v, applicationOf(u.Name)).Relations {
			// An application's bag can be read before anyone has written to it.
			bag := bagID(id, applicationOf(u.Name))
			add("the bag "+bag, new(members.Value(v, bag).Revision), api.Edit{}.Apply(bags.Value(v, bag)), nil)
		}
	}
	for id, member := range members.All(v) {
		add("the bag "+id, &member.Revision, api.Edit{}.Apply(bags.Value(v, id)), nil)
	}
	for name := range applications.All(v) {
		doc := leaderSettings.Value(v, name)
		add("the leader settings of "+name, &doc.Revision, doc.Settings, nil)
	}
	for id := range machines.All(v) {
		machine, err := v.Machine(id)
		add(describe(id), &machine.Revision, &machine, err)
	}

	// The provisioner itself records instances and removes dead machines, so neither needs a stamp.
	all, readErr := v.Machines()
	var wanted []api.MachineInstance
	for _, m := range all.List {
		if m.Life != api.Dead {
			m.Instance = provider.Instance{}
			wanted = append(wanted, m)
		}
	}
	all.List = wanted
	add("the list of machines", &all.Revision, &all, readErr)

	if firewall {
		ingress, err := v.Ingress()
		add("the ingress rules", &ingress.Revision, &ingress, err)
	}
	for name := range links.All(v) {
		side, err := v.checkedSide(name)
		add("the link "+name, &side.Revision, &side, err)
	}
	return views, err
}

// checkedSide returns a link's side without the fields that need no stamp: the replies to the other model, and
// the offer's status.
func (v View) checkedSide(link string) (side api.Side, err error) {
	if consumers.Has(v, link) {
		side, err = v.offerSide(link)
	} else {
		side, err = v.ConsumerSide(link)
	}
	side.Handled, side.Refused, side.Ended, side.Status = 0, nil, nil, api.Status{}
	return side, err
}
