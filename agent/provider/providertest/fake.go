// Package providertest helps to test providers, and the workers that drive them.
//
// [Suite] checks that a provider keeps the promises of package provider. [Fake] is a
// provider in memory, whose calls can be made to fail or hang, and whose instances
// can be changed behind a worker's back.
package providertest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/plenum-agents/plenum/agent/provider"
)

// The settings that a [Fake] knows.
const (
	FixedSetting   = "fake-region"  // cannot be changed
	InvalidSetting = "fake-invalid" // is refused, unless it is empty
)

// Fake is a provider with a firewall and profiles, which runs no agents. The zero
// value is ready, and all methods are safe for concurrent use.
type Fake struct {
	mu        sync.Mutex
	started   int
	instances map[string]Instance
	rules     map[string]map[string][]provider.Rule // by model, then machine
	calls     []Call
	hooks     []*hook
}

// Instance is a [Fake]'s record of an instance.
type Instance struct {
	provider.Instance
	Model    string // its model's UUID; empty for an instance that no model made
	Params   provider.StartParams
	Profiles []provider.Profile // the required ones have only a name
}

// Call is a call to a [Fake] or to one of its clouds.
type Call struct {
	Method string // such as "StartInstance"

	// Machine is the machine that the call is about, or whose instance it is about.
	Machine string
}

// Hook runs in a call. It may block, and its error becomes the call's.
type Hook func(ctx context.Context) error

// Fail returns a hook that fails with err.
func Fail(err error) Hook { return func(context.Context) error { return err } }

// Hang is a hook that blocks until the call is cancelled.
func Hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

type hook struct {
	pattern Call
	after   bool
	run     Hook
}

// Before runs a hook at the start of each call that matches the pattern, until remove is
// called. An empty field matches anything. If the hook fails, the call has no effect.
func (f *Fake) Before(pattern Call, run Hook) (remove func()) {
	return f.add(&hook{pattern: pattern, run: run})
}

// After is like Before, but the hook runs after the call has had its effect. A failing hook then simulates
// a lost reply.
func (f *Fake) After(pattern Call, run Hook) (remove func()) {
	return f.add(&hook{pattern: pattern, run: run, after: true})
}

func (f *Fake) add(h *hook) (remove func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hooks = append(f.hooks, h)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.hooks = slices.DeleteFunc(f.hooks, func(other *hook) bool { return other == h })
	}
}

// Calls returns the calls so far that match a pattern, including failed calls, oldest first.
func (f *Fake) Calls(pattern Call) []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.calls), func(c Call) bool { return !c.matches(pattern) })
}

func (c Call) matches(pattern Call) bool {
	return (pattern.Method == "" || pattern.Method == c.Method) &&
		(pattern.Machine == "" || pattern.Machine == c.Machine)
}

// invoke records a call, and runs its Before hooks, then effect under the lock, then its After hooks.
func (f *Fake) invoke(ctx context.Context, call Call, effect func() error) error {
	f.mu.Lock()
	f.calls = append(f.calls, call)
	f.mu.Unlock()
	if err := f.runHooks(ctx, call, false); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	err := effect()
	f.mu.Unlock()
	if err != nil {
		return err
	}
	return f.runHooks(ctx, call, true)
}

func (f *Fake) runHooks(ctx context.Context, call Call, after bool) error {
	f.mu.Lock()
	hooks := slices.Clone(f.hooks)
	f.mu.Unlock()
	for _, h := range hooks {
		if h.after == after && call.matches(h.pattern) {
			if err := h.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Instances returns all instances, including those that belong to no model, in order of ID.
func (f *Fake) Instances() []Instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sorted()
}

func (f *Fake) sorted() (instances []Instance) {
	for _, id := range slices.Sorted(maps.Keys(f.instances)) {
		instances = append(instances, f.instances[id])
	}
	return instances
}

// Put adds an instance, or replaces the one with its ID. Use it to simulate stray or foreign
// instances, and changes of address, state or profiles.
func (f *Fake) Put(instance Instance) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.put(instance)
}

func (f *Fake) put(instance Instance) {
	if f.instances == nil {
		f.instances = map[string]Instance{}
	}
	f.instances[instance.ID] = instance
}

// Vanish deletes an instance, and leaves its machine's rules.
func (f *Fake) Vanish(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.instances, id)
}

// Rules returns a model's firewall rules by machine, without making a call.
func (f *Fake) Rules(modelUUID string) map[string][]provider.Rule {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.rules[modelUUID])
}

// PutRules replaces a machine's rules, without making a call.
func (f *Fake) PutRules(modelUUID, machine string, rules ...provider.Rule) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.putRules(modelUUID, machine, rules)
}

func (f *Fake) putRules(model, machine string, rules []provider.Rule) {
	if len(rules) == 0 {
		delete(f.rules[model], machine)
		return
	}
	if f.rules == nil {
		f.rules = map[string]map[string][]provider.Rule{}
	}
	if f.rules[model] == nil {
		f.rules[model] = map[string][]provider.Rule{}
	}
	f.rules[model][machine] = slices.Clone(rules)
}

// Traits is part of [provider.Provider].
func (*Fake) Traits() provider.Traits { return provider.Traits{Firewall: true, Profiles: true} }

// Validate is part of [provider.Provider].
func (*Fake) Validate(cfg provider.Config, old *provider.Config) error {
	switch {
	case cfg.Settings[InvalidSetting] != "":
		return errors.New(InvalidSetting + " is set")
	case old != nil && old.Settings[FixedSetting] != cfg.Settings[FixedSetting]:
		return errors.New(FixedSetting + " cannot be changed")
	}
	return nil
}

// Open is part of [provider.Provider].
func (f *Fake) Open(ctx context.Context, cfg provider.Config) (provider.Cloud, error) {
	if err := f.invoke(ctx, Call{Method: "Open"}, func() error { return f.Validate(cfg, nil) }); err != nil {
		return nil, err
	}
	return f.Cloud(cfg.ModelUUID), nil
}
