package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// storageKind is the only kind of storage that there is.
const storageKind = "filesystem"

// Storage is a unit's storage, as a hook sees it.
type Storage struct {
	Attached  []api.StorageID
	Locations map[api.StorageID]string

	// Hook is set for a storage hook, and is one of Attached.
	Hook api.StorageID
}

func (c *Context) storageEnv() []string {
	s := c.cfg.Storage
	if s.Hook == "" {
		return nil
	}
	return []string{
		"JUJU_STORAGE_ID=" + string(s.Hook), "JUJU_STORAGE_LOCATION=" + s.Locations[s.Hook],
		"JUJU_STORAGE_KIND=" + storageKind,
	}
}

func (c *Context) storageList(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("[NAME]")
	if err != nil {
		return err
	}
	ids := []string{}
	for _, id := range c.cfg.Storage.Attached {
		if len(args) == 0 || args[0] == id.Name() {
			ids = append(ids, string(id))
		}
	}
	return call.Print(ids)
}

func (c *Context) storageGet(_ context.Context, call *hook.Call) error {
	given := call.Flags.StringP("storage", "s", "", "the `id` of an instance, if not the hook's own")
	if id := c.cfg.Storage.Hook; id != "" {
		// Up to version 3.3, ops learns which instance a hook is about from a line of exactly this form.
		call.Help = fmt.Sprintf("This hook's instance is the default:\n-s  (= %s)", id)
	}
	args, err := call.Parse("[KEY]")
	if err != nil {
		return err
	}
	id := cmp.Or(api.StorageID(*given), c.cfg.Storage.Hook)
	if id == "" {
		return hook.Usagef("no storage instance specified")
	}
	if !slices.Contains(c.cfg.Storage.Attached, id) {
		return hook.Usagef("invalid value %q for option -s: storage not found", id)
	}
	attributes := api.Settings{"kind": storageKind, "location": c.cfg.Storage.Locations[id]}
	if key := arg(args, 0); key != "" && attributes[key] == "" {
		return fmt.Errorf("invalid storage attribute %q", key)
	}
	return printSettings(call, attributes, arg(args, 0))
}

func (c *Context) storageAdd(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("NAME[=COUNT,SIZE]...")
	if err != nil {
		return err
	}
	added, sizes := map[string]int{}, map[string][]uint64{} // copies, so that a call that fails adds nothing
	maps.Copy(added, c.addedStorage)
	maps.Copy(sizes, c.storageSizes)
	for _, arg := range args {
		name, directive, err := params.ParseAddedStorage(arg)
		if err != nil {
			return hook.Usagef("%v", err)
		}
		room, declared := c.cfg.Unit.Storage.Room[name]
		count, err := directive.Instances(name, c.cfg.Unit.Storage.MinimumSizes[name])
		switch {
		case err != nil:
			return err
		case !declared:
			return fmt.Errorf("cannot add storage %q: the charm does not declare it", name)
		case count > room-added[name]:
			return fmt.Errorf("cannot add %d of storage %q: the charm has room for %d more",
				count, name, room-added[name])
		}
		added[name] += count
		if directive.Size != 0 {
			sizes[name] = slices.Concat(sizes[name], slices.Repeat([]uint64{directive.Size}, count))
		}
	}
	c.addedStorage, c.storageSizes = added, sizes
	return nil
}
