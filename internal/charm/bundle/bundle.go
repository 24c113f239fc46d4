// Package bundle turns a bundle and its overlays into the changes that a model needs,
// and a model back into a bundle. docs/charms/bundles.md describes the format.
//
// [Plan] merges the documents (merge.go), checks the result against its charms
// (application.go, hub.go, relation.go, placement.go), and compares it with the model
// (plan.go). It changes nothing itself: the CLI carries out the plan, or the controller
// hands it to a client that does.
package bundle

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Limits on one bundle, so that a typo cannot produce a plan with millions of steps.
const (
	maxUnits     = 10_000
	maxRelations = 2_000
	maxIncluded  = 4 << 20
)

// File is a bundle or an overlay. Paths in it are relative to the directory in its name. The name of a bundle
// from the hub is its URL, and such a bundle may have no paths.
type File struct {
	Name string
	Data []byte
}

// Disk reads what a bundle names by path.
type Disk interface {
	Charm(path string) (Charm, error)
	Resource(path string) (Resource, error)
	Include(path string) ([]byte, error)
}

// Env is what a bundle is planned against.
type Env struct {
	Model Model

	// Disk is nil on a controller, which reads no file for a client.
	Disk Disk

	// Hub finds a charm by name.
	Hub func(hubrpc.Query) (hubrpc.Found, error)

	// Offer returns the endpoints of an offer, or none if the caller cannot look them up.
	Offer func(params.OfferURL) ([]charm.Endpoint, error)

	// Trust is the user's consent to "trust: true".
	Trust bool

	// Machines maps some of the bundle's machine IDs to existing machines of the model.
	Machines map[string]string
}

// Plan returns the changes that give a model everything in a bundle, in the order to make
// them. The first document is the bundle, and the others are overlays. The error is a
// join of every problem that was found, each with its file and line.
func Plan(files []File, env Env) ([]Change, error) {
	var documents, firsts []yamldoc.Value
	var errs []error
	for i, file := range files {
		values, err := yamldoc.ParseAll(file.Name, file.Data)
		switch {
		case err != nil:
			errs = append(errs, err)
		case values != nil:
			documents, firsts = append(documents, values...), append(firsts, values[0])
		case i == 0:
			errs = append(errs, fmt.Errorf("%s: the bundle is empty", file.Name))
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...) // further errors would be guesses
	}

	p := planner{Env: env, draft: merge(documents)}
	p.check()
	p.plan()
	for _, first := range firsts {
		errs = append(errs, first.Errs()...)
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return p.changes, nil
}

// planner records each problem on the value that has it, and continues, so that all problems are reported.
type planner struct {
	Env
	draft draft

	applications map[string]*application
	machines     map[string]*machine
	saas         map[string]saas
	relations    []Relation

	units, included int // the units and included bytes so far

	changes     []Change
	newMachines int
}

func (p *planner) check() {
	p.applications, p.machines, p.saas = map[string]*application{}, map[string]*machine{}, map[string]saas{}
	if len(p.draft.applications)+len(p.draft.saas) == 0 {
		p.draft.root.Failf("the bundle has no applications")
	}
	for id, v := range p.draft.machines.Fields() {
		p.machines[id] = p.readMachine(id, v)
	}
	for _, name := range sortedKeys(p.draft.applications) {
		p.applications[name] = p.readApplication(name, p.draft.applications[name])
	}
	for _, name := range sortedKeys(p.draft.saas) {
		p.saas[name] = p.readSaas(name, p.draft.saas[name])
	}
	p.readRelations()
	for _, name := range sortedKeys(p.applications) {
		p.readSettings(p.applications[name])
	}
	p.checkOffers()
	p.readPlacements()
}

func sortedKeys[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }
