package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// defaultMaxWait is how long a forced removal waits for hooks, unless the caller gives another limit.
const defaultMaxWait = time.Minute

// teardown is the part of a model's record that is about its removal.
type teardown struct {
	Life       api.Life  `json:"life,omitempty"`
	ForceAt    time.Time `json:"force-at,omitzero"`
	Error      string    `json:"error,omitempty"`
	LeftBehind []string  `json:"left-behind,omitempty"`
}

func (m modelDoc) life() api.Life { return cmp.Or(m.Teardown.Life, api.Alive) }

// mustBeAlive refuses to add to a model that is being removed.
func (v View) mustBeAlive() error {
	if m := models.Value(v, singleton); m.life() != api.Alive {
		return invalid("model %q is being destroyed", m.Name)
	}
	return nil
}

// CheckNoStorage returns an error if destroying the model would destroy storage.
func (v View) CheckNoStorage() error {
	for _, u := range units.All(v) {
		if len(u.Storage) > 0 {
			return fmt.Errorf("cannot destroy model %q without destroy-storage: unit %s %w",
				v.Model().Name, u.Name, rpc.HasStorage)
		}
	}
	return nil
}

// DestroyModel marks the model as dying, and leaves the rest to its undertaker. It may be repeated. A later
// call can add force or shorten the wait, but cannot undo either. It ignores arg.DestroyStorage, because no
// storage outlives its machine.
func (t *Txn) DestroyModel(arg params.DestroyModelArg) error {
	t.MarkRemoval()
	m := models.Value(t, singleton)
	if m.life() == api.Alive {
		if !t.Migration().Phase.Inactive() {
			return invalid("cannot destroy model %q while it migrates", m.Name)
		}
		m.Teardown.Life = api.Dying
	}
	if arg.Force {
		wait := cmp.Or(arg.MaxWait, new(defaultMaxWait))
		at := t.now.Add(min(*wait, *cmp.Or(arg.Timeout, wait)))
		if m.Teardown.ForceAt.IsZero() || at.Before(m.Teardown.ForceAt) {
			m.Teardown.ForceAt = at
		}
	}
	models.Put(t, singleton, m)
	return nil
}

// Teardown returns what the undertaker acts on.
func (v View) Teardown() (api.Teardown, error) {
	m := models.Value(v, singleton)
	teardown := api.Teardown{Life: m.life(), ForceAt: m.Teardown.ForceAt}
	if teardown.Life == api.Dying {
		teardown.Remaining = v.remaining()
	}
	return teardown, nil
}

// remaining counts what the model still holds. It leaves out dead machines, because the undertaker deletes
// their instances with the rest of the model's cloud resources.
func (v View) remaining() int {
	n := applications.Count(v) + units.Count(v) + saases.Count(v)
	for _, m := range machines.All(v) {
		if m.Life != api.Dead {
			n++
		}
	}
	return n
}

// Dismantle begins to remove everything in a dying model, in one change for each application. It marks the model as
// dead if force is set or nothing is left. It returns the enrolled machines that force has just made dead, and
// whose connected agents still have to learn of that.
func (m *Model) Dismantle(ctx context.Context, force bool, connected Presence) (hosts []string, err error) {
	toDestroy, err := Read(m, func(v View) ([]applicationDoc, error) {
		if models.Value(v, singleton).life() == api.Alive {
			return nil, invalid("the model is not being destroyed")
		}
		return v.toDestroy(force), nil
	})
	if err != nil {
		return nil, err
	}
	for _, app := range toDestroy {
		err := m.Change(ctx, func(t *Txn) error { return t.DestroyApplication(app.Name, force) })
		if err != nil && !errors.Is(err, rpc.NotFound) {
			return nil, fmt.Errorf("cannot remove application %q: %w", app.Name, err)
		}
	}
	err = m.Change(ctx, func(t *Txn) error {
		hosts = t.retireMachines(force, connected)
		t.retireSaases()
		if force || t.remaining() == 0 {
			models.Edit(t, singleton, func(m *modelDoc) { m.Teardown.Life, m.Teardown.Error = api.Dead, "" })
		}
		return nil
	})
	return hosts, err
}

// toDestroy returns the applications to destroy. Principals come first, because removing their units also
// removes the subordinate units.
func (v View) toDestroy(force bool) []applicationDoc {
	var principals, subordinates []applicationDoc
	for _, app := range applications.All(v) {
		switch {
		case app.Life != api.Alive && !force && !v.hasAliveUnit(app.Name):
		case app.Subordinate:
			subordinates = append(subordinates, app)
		default:
			principals = append(principals, app)
		}
	}
	return append(principals, subordinates...)
}

// retireMachines begins to remove the machines that have no units. It does not wait for an agent that never started.
func (t *Txn) retireMachines(force bool, connected Presence) (hosts []string) {
	t.MarkRemoval()
	for id, m := range machines.All(t) {
		switch {
		case m.Life == api.Dead, len(m.Units) > 0:
		case t.status(machineAgentStatus, id).Code == api.StatusPending:
			t.setMachineLife(m, api.Dead)
		case force:
			t.setMachineLife(m, api.Dead)
			if m.Manual && connected(id) {
				hosts = append(hosts, id)
			} else if m.Manual { // its agent is not connected, so it will never uninstall itself
				left := fmt.Sprintf("the agent of machine %s on %s, unless the client that enrolled it can remove that",
					id, m.Instance.ID)
				models.Edit(t, singleton, func(m *modelDoc) {
					m.Teardown.LeftBehind = append(m.Teardown.LeftBehind, left)
				})
			}
		case m.Life == api.Alive:
			t.retireMachine(m)
		}
	}
	return hosts
}

// FailTeardown records the undertaker's last error.
func (t *Txn) FailTeardown(message string) error {
	models.Edit(t, singleton, func(m *modelDoc) { m.Teardown.Error = message })
	return nil
}

// Remove deletes a dead model, and keeps a note of anything that is left behind.
func (m *Model) Remove(ctx context.Context, leftBehind []string) error {
	var marker *tombstone
	err := m.Change(ctx, func(t *Txn) error { // this also checks the caller's lease
		doc := models.Value(t, singleton)
		if doc.life() != api.Dead {
			return invalid("model %q is not dead", doc.Name)
		}
		if left := slices.Concat(doc.Teardown.LeftBehind, leftBehind, t.abandonedRelations()); len(left) > 0 {
			marker = &tombstone{LeftBehind: left}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return m.remove(ctx, marker)
}

// Removal returns what the removal of the model is waiting for.
func (v View) Removal(connected Presence) params.Removal {
	s := v.settlement(connected)
	for _, u := range units.All(v) {
		s.unit(u)
	}
	for _, m := range v.allMachines() {
		switch {
		case m.Life == api.Dead, len(m.Units) > 0:
		case connected(m.ID):
			s.await(describe(m.ID), "it is being removed")
		default:
			s.await(describe(m.ID), "its agent is not connected")
		}
	}
	for name := range applications.All(v) {
		if !units.AnyUnder(v, name) {
			s.await("application "+name, "it is being removed")
		}
	}
	for name, doc := range saases.All(v) {
		s.await("saas "+name, doc.whyNotRemoved())
	}
	m := models.Value(v, singleton)
	switch {
	case !connected(ModelAgent):
		s.await("model", "its workers are not running; `plenum engine why model` says why")
	case m.life() == api.Dead:
		s.await("cloud "+m.Provider, "what the model has there is being deleted")
	}
	return params.Removal{Settlement: s.Settlement, Error: m.Teardown.Error}
}

// summarise returns a removal as one line, with errors first.
func summarise(r params.Removal) string {
	const most = 3
	var parts []string
	obstacles := slices.Concat(r.Errors, r.Awaited)
	for _, o := range obstacles[:min(most, len(obstacles))] {
		parts = append(parts, fmt.Sprintf("%s (%s)", o.Entity, o.Message))
	}
	if len(obstacles) > most {
		parts = append(parts, fmt.Sprintf("%d more", len(obstacles)-most))
	}
	line := "waiting for " + cmp.Or(strings.Join(parts, ", "), "the undertaker")
	if r.Error != "" {
		line += "; last error: " + r.Error
	}
	return line
}
