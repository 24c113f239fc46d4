package state

import (
	"slices"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Settler follows what keeps one model from being settled. After its first update, it checks again only the entities
// that a change concerns. It has the limits of a [store.Follower].
type Settler struct {
	connected Presence
	sections  []*section // in the order that their obstacles are listed
	migrating bool
}

// section is one check of each record of a kind.
type section struct {
	records *store.Follower
	check   func(s *settlement, id string)

	// whileMigrating is set if the section still counts while the model migrates.
	whileMigrating bool

	errors, awaited map[string][]params.Obstacle // by ID, for the records that have any
}

// NewSettler returns a Settler that has yet to read its model.
func NewSettler(connected Presence) *Settler {
	sections := settlementSections()
	for _, s := range sections {
		s.errors, s.awaited = map[string][]params.Obstacle{}, map[string][]params.Obstacle{}
	}
	return &Settler{connected: connected, sections: sections}
}

// Update catches up with a view of the model. The caller names the agents that have connected or disconnected since
// the last update.
func (s *Settler) Update(v View, cameOrWent []string) {
	s.migrating = !v.Migration().Phase.Inactive()
	for _, section := range s.sections {
		section.records.Update(v, cameOrWent, func(r *store.Reader, id string, exists bool) {
			found := View{r}.settlement(func(agent string) bool {
				r.DependOn(agent)
				return s.connected(agent)
			})
			if exists {
				section.check(found, id)
			}
			setObstacles(section.errors, id, found.Errors)
			setObstacles(section.awaited, id, found.Awaited)
		})
	}
}

func setObstacles(byID map[string][]params.Obstacle, id string, obstacles []params.Obstacle) {
	if len(obstacles) == 0 {
		delete(byID, id)
	} else {
		byID[id] = obstacles
	}
}

// Count returns how many entities have errors, and how many have unfinished work.
func (s *Settler) Count() (failed, awaited int) {
	for _, section := range s.counted() {
		failed, awaited = failed+len(section.errors), awaited+len(section.awaited)
	}
	return failed, awaited
}

// Settlement returns the errors and the unfinished work, as of the last update.
func (s *Settler) Settlement() params.Settlement {
	all := params.Settlement{Errors: []params.Obstacle{}, Awaited: []params.Obstacle{}}
	for _, section := range s.counted() {
		all.Errors = appendInOrder(all.Errors, section.errors)
		all.Awaited = appendInOrder(all.Awaited, section.awaited)
	}
	return all
}

func (s *Settler) counted() []*section {
	return slices.DeleteFunc(slices.Clone(s.sections), func(section *section) bool {
		return s.migrating && !section.whileMigrating
	})
}

func appendInOrder(list []params.Obstacle, byID map[string][]params.Obstacle) []params.Obstacle {
	for _, id := range natural.Keys(byID) {
		list = append(list, byID[id]...)
	}
	return list
}
