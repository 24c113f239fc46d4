package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// The ops library looks for these words.
var (
	errNoRelation  = errors.New("relation not found")
	errCannotRead  = errors.New("permission denied")
	errCannotWrite = errors.New("cannot write relation settings")
)

// Relation is a relation as the charm knows it from the hooks that have run.
type Relation struct {
	ID       int
	Endpoint string

	// Application is the other side, or the unit's own in a peer relation.
	Application string
	Peer        bool
	Members     []string

	// Broken hides the relation from relation-ids. Tools still accept its ID.
	Broken bool
}

func (r Relation) key() string { return r.Endpoint + ":" + strconv.Itoa(r.ID) }

// RelationHook says what a relation hook is about. ID is one of Config.Relations.
type RelationHook struct {
	ID                        int
	RemoteUnit, DepartingUnit string
}

func (c *Context) relation(id int) (Relation, bool) {
	for _, relation := range c.cfg.Relations {
		if relation.ID == id {
			return relation, true
		}
	}
	return Relation{}, false
}

func (c *Context) hookRelation() (Relation, bool) {
	if c.cfg.Relation == nil {
		return Relation{}, false
	}
	return c.relation(c.cfg.Relation.ID)
}

// relationFlag declares the flag -r. After the call has been parsed, selected returns the relation.
func (c *Context) relationFlag(call *hook.Call) (selected func() (Relation, error)) {
	value := call.Flags.StringP("relation", "r", "", "the relation's `id`, if not the hook's own")
	return func() (Relation, error) {
		if *value == "" {
			if relation, ok := c.hookRelation(); ok {
				return relation, nil
			}
			return Relation{}, hook.Usagef("no relation id specified")
		}
		id, err := strconv.Atoi((*value)[strings.LastIndex(*value, ":")+1:])
		if err != nil {
			return Relation{}, hook.Usagef("invalid value %q for option -r: invalid relation id", *value)
		}
		if relation, ok := c.relation(id); ok {
			return relation, nil
		}
		return Relation{}, fmt.Errorf("%w: %w", hook.Usagef("invalid value %q for option -r", *value), errNoRelation)
	}
}

// parseRelation parses a call that is about one relation.
func (c *Context) parseRelation(call *hook.Call, synopsis string) (Relation, []string, error) {
	selected := c.relationFlag(call)
	args, err := call.Parse(synopsis)
	if err != nil {
		return Relation{}, nil, err
	}
	relation, err := selected()
	return relation, args, err
}

func (c *Context) relationIDs(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("[ENDPOINT]")
	if err != nil {
		return err
	}
	own, _ := c.hookRelation()
	endpoint := cmp.Or(arg(args, 0), own.Endpoint)
	if endpoint == "" {
		return hook.Usagef("no endpoint name specified")
	}
	keys := []string{}
	byID := func(a, b Relation) int { return cmp.Compare(a.ID, b.ID) }
	for _, relation := range slices.SortedFunc(slices.Values(c.cfg.Relations), byID) {
		if relation.Endpoint == endpoint && !relation.Broken {
			keys = append(keys, relation.key())
		}
	}
	return call.Print(keys)
}

func (c *Context) relationList(_ context.Context, call *hook.Call) error {
	app := call.Flags.Bool("app", false, "print the remote application, not its units")
	relation, _, err := c.parseRelation(call, "")
	if err != nil {
		return err
	}
	if *app {
		return call.Print(relation.Application)
	}
	members := append([]string{}, relation.Members...)
	slices.Sort(members)
	return call.Print(members)
}

func (c *Context) relationModelGet(_ context.Context, call *hook.Call) error {
	relation, _, err := c.parseRelation(call, "")
	if err != nil {
		return err
	}
	return call.Print(map[string]string{"uuid": cmp.Or(c.inModel(relation.ID).RemoteModel, c.cfg.Unit.Model.UUID)})
}

// inModel returns the controller's record of a relation, which is zero if the relation was removed by force.
func (c *Context) inModel(id int) api.Relation {
	for _, relation := range c.cfg.Unit.Relations {
		if relation.ID == id {
			return relation
		}
	}
	return api.Relation{}
}

func (c *Context) relationGet(ctx context.Context, call *hook.Call) error {
	app := call.Flags.Bool("app", false, "read an application's data, not a unit's")
	relation, args, err := c.parseRelation(call, "[KEY] [UNIT|APPLICATION]")
	if err != nil {
		return err
	}
	owner, err := c.bagOwner(relation, arg(args, 1), *app)
	if err != nil {
		return err
	}
	if owner == c.cfg.Unit.Application && !relation.Peer {
		if err := c.requireLeader(ctx, errCannotRead); err != nil {
			return err
		}
	}
	bag, err := c.bag(ctx, api.Bag{Relation: relation.ID, Owner: owner})
	if err != nil {
		return err
	}
	return printSettings(call, bag.current, arg(args, 0))
}

// bagOwner works out whose data relation-get is to read.
func (c *Context) bagOwner(relation Relation, target string, app bool) (string, error) {
	switch {
	case target == "" && app:
		return relation.Application, nil
	case target == "" && c.cfg.Relation != nil && c.cfg.Relation.ID == relation.ID:
		return cmp.Or(c.cfg.Relation.RemoteUnit, relation.Application), nil
	case target == "":
		return "", hook.Usagef("no unit or application specified")
	case names.IsValidUnit(target) && app:
		return names.UnitApplication(target)
	case names.IsValidUnit(target), names.IsValidApplication(target) && app:
		return target, nil
	case names.IsValidApplication(target):
		return "", hook.Usagef("expected unit name, got application name %q", target)
	default:
		return "", hook.Usagef("invalid unit or application name %q", target)
	}
}

func (c *Context) relationSet(ctx context.Context, call *hook.Call) error {
	app := call.Flags.Bool("app", false, "write the application's data, as its leader")
	selected := c.relationFlag(call)
	edit, err := parseEdit(call)
	if err != nil {
		return err
	}
	relation, err := selected()
	if err != nil {
		return err
	}
	owner := c.cfg.Unit.Name
	if *app {
		if err := c.requireLeader(ctx, errCannotWrite); err != nil {
			return err
		}
		owner = c.cfg.Unit.Application
	}
	bag, err := c.bag(ctx, api.Bag{Relation: relation.ID, Owner: owner})
	if err != nil {
		return err
	}
	bag.current = edit.Apply(bag.current)
	return nil
}

func (c *Context) bag(ctx context.Context, bag api.Bag) (*draft, error) {
	if c.bags[bag] == nil {
		stored, err := c.cfg.API.RelationData(ctx, bag)
		switch {
		case errors.Is(err, api.ErrNotFound):
			err = errNoRelation
		case errors.Is(err, api.ErrUnauthorized):
			err = errCannotRead
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the data of %q in relation %d: %w", bag.Owner, bag.Relation, err)
		}
		c.bags[bag] = newDraft(stored)
	}
	return c.bags[bag], nil
}

func (c *Context) relationChanges() []api.RelationEdit {
	var edits []api.RelationEdit
	for bag, draft := range c.bags {
		if edit := draft.edit(); len(edit) > 0 {
			edits = append(edits, api.RelationEdit{Bag: bag, Edit: edit})
		}
	}
	slices.SortFunc(edits, func(a, b api.RelationEdit) int {
		return cmp.Or(cmp.Compare(a.Bag.Relation, b.Bag.Relation), cmp.Compare(a.Bag.Owner, b.Bag.Owner))
	})
	return edits
}
