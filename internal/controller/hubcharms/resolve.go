// Package hubcharms brings charms and resources from a model's hub into the model. The controller does all the
// downloading, so agents get them as they get any other blob, and a backup or a migration needs no hub.
package hubcharms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/cluster"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// CacheDir returns where a controller node keeps downloads for all its models.
func CacheDir(dataDir string) string { return filepath.Join(dataDir, "hub-cache") }

// Config is what a Source needs.
type Config struct {
	Model    *state.Model
	CacheDir string

	// These are optional, except that only a Source with a Node can store files.
	Node      *cluster.Node
	Downloads *Downloads
	ServedAt  string // see [charmhub.Config]
}

// Source is one model's hub.
type Source struct {
	cfg Config
	hub *charmhub.Client
}

// Open returns a model's hub, with the model's present proxy settings. It does not contact the hub.
func Open(cfg Config) (*Source, error) {
	client, err := state.Read(cfg.Model, func(v state.View) (charmhub.Config, error) {
		proxy := v.Model().Proxy
		return charmhub.Config{
			Location: v.Hub(), CacheDir: cfg.CacheDir, ServedAt: cfg.ServedAt,
			Proxy: charmhub.Proxy{HTTP: proxy.HTTP, HTTPS: proxy.HTTPS, NoProxy: proxy.NoProxy},
		}, nil
	})
	if err != nil {
		return nil, err
	}
	hub, err := charmhub.New(client)
	return &Source{cfg: cfg, hub: hub}, err
}

// Resolve finds the revision that a query means in this model.
func (s *Source) Resolve(ctx context.Context, q hubrpc.Query) (charmhub.Release, error) {
	channel, err := charmhub.ParseChannel(q.Channel)
	if err != nil {
		return charmhub.Release{}, invalid("%v", err)
	}
	base, err := state.Read(s.cfg.Model, func(v state.View) (charmhub.Base, error) { return baseFor(v, q) })
	if err != nil {
		return charmhub.Release{}, err
	}
	query := charmhub.Query{Name: q.Name, Channel: channel, Revision: q.Revision, Base: base, Force: true}
	release, err := s.hub.Resolve(ctx, query)

	// Published charms name Ubuntu bases, but run on a host with another system as a local charm would.
	onOtherHost := q.Base == "" && len(q.Machines) > 0 && base.Name != "ubuntu"
	fits := err == nil && release.Supports(base)
	if !fits && base.Name != "" && (q.Force || onOtherHost) && (err == nil || errors.Is(err, charmhub.ErrNotFound)) {
		query.Base = charmhub.Base{Architecture: base.Architecture}
		release, err = s.hub.Resolve(ctx, query)
		fits = release.Supports(query.Base)
		if !onOtherHost {
			release.Base = base
		}
	}
	if onOtherHost && len(release.Systems()) == 0 { // like a local charm that names no base, it is tied to none
		release.Base = charmhub.Base{Architecture: base.Architecture}
	}
	switch {
	case err != nil:
		return release, coded(err)
	case q.ID != "" && q.ID != release.ID && !s.isDirectory():
		return release, invalid("the name %q now belongs to another charm on the hub; "+
			"to move to that charm, refresh with --switch", q.Name)
	case !fits && release.Type == charmhub.TypeCharm:
		return release, invalid("revision %d of %q was built for %s, not for %s",
			release.Revision, q.Name, listBases(release.Bases), base)
	}
	return release, nil
}

// isDirectory reports whether the hub is an offline one, in which the user may swap one charm for another.
func (s *Source) isDirectory() bool { return charmhub.IsDirectory(s.hub.String()) }

// baseFor returns the base to ask the hub for. The architecture that nothing decides is the controller's own.
func baseFor(v state.View, q hubrpc.Query) (charmhub.Base, error) {
	machines, err := v.MachinesTarget(q.Machines)
	if err != nil {
		return charmhub.Base{}, err
	}
	var constrained string
	if arch := v.ModelConstraints().Arch; arch != nil {
		constrained = *arch
	}
	base, err := charmhub.ParseBase(
		cmp.Or(q.Base, machines.Base, v.DefaultBase()),
		cmp.Or(q.Architecture, machines.Architecture, constrained, runtime.GOARCH))
	switch {
	case err != nil:
		return base, invalid("%v", err)
	case cmp.Or(machines.Architecture, base.Architecture) != base.Architecture:
		return base, invalid("cannot put a charm for %s on machine %s, which is %s",
			base.Architecture, q.Machines[0], machines.Architecture)
	case !q.Force && strings.HasPrefix(machines.Base, base.Name+"@") && machines.Base != base.System():
		return base, invalid("cannot put a charm for %s on machine %s, which runs %s; use --force to accept it",
			base.System(), q.Machines[0], machines.Base)
	}
	return base, nil
}

func listBases(bases []charmhub.Base) string {
	var texts []string
	for _, b := range bases {
		texts = append(texts, b.String())
	}
	return strings.Join(texts, ", ")
}

// URL returns the URL that a release has in a model.
func URL(r charmhub.Release) params.HubURL {
	return params.HubURL{Architecture: r.Base.Architecture, Name: r.Name, Revision: &r.Revision}
}

// Origin returns the whole origin of a release.
func Origin(r charmhub.Release) params.CharmOrigin {
	origin := params.CharmOrigin{
		Source: params.SourceHub, Type: r.Type, ID: r.ID, Hash: r.Download.SHA256, Revision: &r.Revision,
		Architecture: r.Base.Architecture,
	}
	if system := r.Base.System(); system != "" {
		origin.Base = params.ParseBase(system + "/stable")
	}
	return origin.WithChannel(r.Channel.Full().String())
}

func invalid(format string, args ...any) error {
	return &rpc.Error{Code: rpc.NotValid, Message: fmt.Sprintf(format, args...)}
}

// coded gives one of the hub's errors the code that clients know it by.
func coded(err error) error {
	if errors.Is(err, charmhub.ErrNotFound) {
		return &rpc.Error{Code: rpc.NotFound, Message: err.Error()}
	}
	return err
}
