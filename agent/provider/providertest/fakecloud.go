package providertest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"runtime"
	"slices"

	"github.com/plenum-agents/plenum/agent/provider"
)

// Cloud is one model's part of a [Fake].
type Cloud interface {
	provider.Cloud
	provider.Firewall
	provider.Profiles
}

// Cloud returns what Open would, without making a call.
func (f *Fake) Cloud(modelUUID string) Cloud { return cloud{fake: f, model: modelUUID} }

type cloud struct {
	fake  *Fake
	model string
}

func (c cloud) Instances(ctx context.Context) ([]provider.Instance, error) {
	var instances []provider.Instance
	err := c.fake.invoke(ctx, Call{Method: "Instances"}, func() error {
		for _, instance := range c.fake.sorted() {
			if instance.Model == c.model {
				instances = append(instances, instance.Instance)
			}
		}
		return nil
	})
	return resultOrZero(instances, err)
}

// StartInstance gives each instance a new ID, so that a test notices a machine that is started twice.
func (c cloud) StartInstance(ctx context.Context, params provider.StartParams) (provider.Instance, error) {
	var instance provider.Instance
	err := c.fake.invoke(ctx, Call{Method: "StartInstance", Machine: params.Machine}, func() error {
		c.fake.started++
		n, cons := c.fake.started, params.Constraints
		id := fmt.Sprintf("fake-%d", n)
		instance = provider.Instance{
			ID: id, Machine: params.Machine, Hostname: id, Base: cmp.Or(params.Base, "ubuntu@24.04"),
			Addresses: []string{netip.AddrFrom4([4]byte{127, 0, byte(1 + n/250), byte(1 + n%250)}).String()},
			Hardware: provider.Hardware{
				Arch: cmp.Or(cons.Arch, runtime.GOARCH), Cores: cons.Cores, Mem: cons.Mem, RootDisk: cons.RootDisk,
			},
			Virtual: cons.VirtType == "virtual-machine",
		}
		c.fake.put(Instance{Instance: instance, Model: c.model, Params: params, Profiles: c.withRequired(nil)})
		return nil
	})
	return resultOrZero(instance, err)
}

func (c cloud) StopInstance(ctx context.Context, id string) error {
	return c.fake.invoke(ctx, c.callFor("StopInstance", id), func() error {
		if instance, found := c.fake.instances[id]; found && instance.Model != c.model {
			return fmt.Errorf("the instance %s is not this model's", id)
		}
		delete(c.fake.instances, id)
		return nil
	})
}

func (c cloud) Destroy(ctx context.Context) error {
	return c.fake.invoke(ctx, Call{Method: "Destroy"}, func() error {
		maps.DeleteFunc(c.fake.instances, func(_ string, instance Instance) bool { return instance.Model == c.model })
		delete(c.fake.rules, c.model)
		return nil
	})
}

func (c cloud) Rules(ctx context.Context) (map[string][]provider.Rule, error) {
	rules := map[string][]provider.Rule{}
	err := c.fake.invoke(ctx, Call{Method: "Rules"}, func() error {
		for machine, list := range c.fake.rules[c.model] {
			rules[machine] = slices.Clone(list)
		}
		return nil
	})
	return resultOrZero(rules, err)
}

func (c cloud) SetRules(ctx context.Context, machine string, rules []provider.Rule) error {
	return c.fake.invoke(ctx, Call{Method: "SetRules", Machine: machine}, func() error {
		c.fake.putRules(c.model, machine, rules)
		return nil
	})
}

func (cloud) RequiredProfiles() []string { return []string{"default", "fake"} }

func (cloud) ProfileName(application string, revision int) string {
	return fmt.Sprintf("fake-%s-%d", application, revision)
}

func (c cloud) InstanceProfiles(ctx context.Context, id string) ([]string, error) {
	var names []string
	err := c.fake.invoke(ctx, c.callFor("InstanceProfiles", id), func() error {
		instance, err := c.find(id)
		for _, profile := range instance.Profiles {
			names = append(names, profile.Name)
		}
		return err
	})
	return resultOrZero(names, err)
}

func (c cloud) SetProfiles(ctx context.Context, id string, profiles []provider.Profile) error {
	return c.fake.invoke(ctx, c.callFor("SetProfiles", id), func() error {
		instance, err := c.find(id)
		if err == nil {
			instance.Profiles = c.withRequired(profiles)
			c.fake.put(instance)
		}
		return err
	})
}

func (c cloud) withRequired(profiles []provider.Profile) (all []provider.Profile) {
	for _, name := range c.RequiredProfiles() {
		all = append(all, provider.Profile{Name: name})
	}
	return append(all, profiles...)
}

// find returns one of the model's instances. The caller must hold the lock.
func (c cloud) find(id string) (Instance, error) {
	if instance, found := c.fake.instances[id]; found && instance.Model == c.model {
		return instance, nil
	}
	return Instance{}, fmt.Errorf("the model has no instance %s", id)
}

// callFor returns the Call for a method that acts on an instance.
func (c cloud) callFor(method, id string) Call {
	c.fake.mu.Lock()
	defer c.fake.mu.Unlock()
	return Call{Method: method, Machine: c.fake.instances[id].Machine}
}

// resultOrZero returns the zero value with an error, so that a failed call reveals nothing of its effect.
func resultOrZero[T any](value T, err error) (T, error) {
	if err != nil {
		return *new(T), err
	}
	return value, nil
}
