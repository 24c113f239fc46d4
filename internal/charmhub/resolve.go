package charmhub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Query names a charm or bundle.
type Query struct {
	Name string
	// Channel defaults to the stable risk of the default track. With a Revision it has no default, and only chooses
	// the resources and the channel to follow.
	Channel Channel
	// Revision, if set, is used in place of the channel's.
	Revision *int
	// Base is where the charm will run. Its architecture defaults to amd64. Without a name, the hub suggests one.
	Base Base
	// Force accepts a Revision that was not built for Base.
	Force bool
}

// Release is the answer to a [Query].
type Release struct {
	Type string `json:"type"` // TypeCharm or TypeBundle
	ID   string `json:"id"`
	Name string `json:"name"` // on the hub; the charm's metadata may have another
	// Revision differs from the query's only if an offline hub has the user's own build under the name.
	Revision int    `json:"revision"`
	Version  string `json:"version"`
	// Channel is the channel to follow, always with its track. It is zero if the query had only a revision.
	Channel    Channel `json:"channel"`
	ReleasedAt string  `json:"released-at"`
	// Base is the query's base, completed. It has no name if neither the query nor the revision names a system.
	Base Base `json:"base"`
	// Bases are what the revision was built for. A field that reads "all" matches anything.
	Bases    []Base `json:"bases"`
	Download File   `json:"download"`
	// ChannelRevision is the revision that Channel has now, or 0 if that is not known.
	ChannelRevision int `json:"channel-revision"`
	// Resources are those that Channel has now.
	Resources []Resource `json:"resources"`
}

// Supports reports whether the revision was built for a base. The empty fields of the base match anything.
func (r Release) Supports(base Base) bool { return supports(r.Bases, base) }

// Systems returns the systems that the revision supports on its architecture, such as ubuntu@24.04.
func (r Release) Systems() (systems []string) {
	for _, b := range r.Bases {
		system := b.System()
		if system != "" && b.Covers(Base{Architecture: r.Base.Architecture}) && !slices.Contains(systems, system) {
			systems = append(systems, system)
		}
	}
	return systems
}

// Resolve finds the revision that a query means. A query for a revision that was resolved before is answered from
// the cache if the hub cannot be reached.
func (c *Client) Resolve(ctx context.Context, q Query) (Release, error) {
	if err := CheckName(q.Name); err != nil {
		return Release{}, err
	}
	if q.Revision != nil {
		return c.resolveRevision(ctx, q)
	}
	answers, err := c.Refresh(ctx, []Query{q})
	if err != nil {
		return Release{}, err
	}
	release := answers[0].Release
	if answers[0].Err == nil {
		remember(c.cache, c.releaseKey(q.Name, release.Revision), release)
	}
	return release, answers[0].Err
}

func (c *Client) releaseKey(name string, revision int) string {
	return fmt.Sprintln(c.root, name, revision)
}

func (c *Client) resolveRevision(ctx context.Context, q Query) (Release, error) {
	if *q.Revision < 0 {
		return Release{}, fmt.Errorf("invalid revision %d: it cannot be negative", *q.Revision)
	}
	q.Base.Architecture = cmp.Or(q.Base.Architecture, DefaultArchitecture)
	key := c.releaseKey(q.Name, *q.Revision)
	release, err := c.askRevision(ctx, q)
	if err == nil && !q.Channel.IsZero() {
		err = c.addChannel(ctx, &release, q.Channel)
	}
	if err == nil {
		remember(c.cache, key, release)
	} else if saved, ok := recall[Release](c.cache, key); ok && errors.Is(err, ErrUnreachable) {
		release = saved.asAnswerTo(q)
	} else {
		return Release{}, err
	}
	if !q.Force && !release.Supports(q.Base) {
		return Release{}, fmt.Errorf("revision %d of %q was built for %s, and not for %s",
			release.Revision, q.Name, listBases(release.Bases), q.Base)
	}
	return release, nil
}

// asAnswerTo adapts a saved release to another query for its revision.
func (r Release) asAnswerTo(q Query) Release {
	r.Base = chooseBase(r.Bases, q.Base)
	if !q.Channel.IsZero() {
		q.Channel.Track = cmp.Or(q.Channel.Track, r.Channel.Track)
		q.Channel = q.Channel.Full()
	}
	if r.Channel != q.Channel {
		r.Channel, r.ChannelRevision, r.Resources = q.Channel, 0, nil
	}
	return r
}

func (c *Client) askRevision(ctx context.Context, q Query) (Release, error) {
	results, err := c.act(ctx, []action{{Action: "install", Name: q.Name, Revision: q.Revision}})
	if err != nil {
		return Release{}, err
	}
	return c.release(q, results[0])
}

// addChannel gives a release the track and resources of a channel, which an answer by revision lacks.
func (c *Client) addChannel(ctx context.Context, r *Release, channel Channel) error {
	answers, err := c.Refresh(ctx, []Query{{Name: r.Name, Channel: channel, Base: r.Base}})
	if err != nil {
		return err
	}
	if err := answers[0].Err; err != nil && !errors.Is(err, ErrNotFound) { // an empty channel can still be followed
		return err
	}
	channel.Track = cmp.Or(channel.Track, answers[0].Release.Channel.Track)
	r.Channel, r.Resources = channel.Full(), answers[0].Release.Resources
	r.ChannelRevision = answers[0].Release.Revision
	return nil
}

// Answer is the outcome of one query in a batch.
type Answer struct {
	Release Release
	Err     error
}

// Refresh finds the current release of each query's channel, and ignores the queries' revisions. It takes one request
// if every query names its base, and at most two. The answers are in the order of the queries.
func (c *Client) Refresh(ctx context.Context, queries []Query) ([]Answer, error) {
	queries = slices.Clone(queries)
	actions := make([]action, len(queries))
	for i := range queries {
		q := &queries[i]
		q.Revision = nil
		q.Channel.Risk = cmp.Or(q.Channel.Risk, Stable)
		q.Base.Architecture = cmp.Or(q.Base.Architecture, DefaultArchitecture)
		base := Base{q.Base.Architecture, cmp.Or(q.Base.Name, unknownBase), cmp.Or(q.Base.Channel, unknownBase)}
		actions[i] = action{Action: "install", Name: q.Name, Channel: q.Channel.String(), Base: &base}
	}
	results, err := c.act(ctx, actions)
	if err != nil {
		return nil, err
	}
	var again []action
	var places []int
	for i, q := range queries {
		if base, ok := suggestedBase(q, results[i].Error); ok {
			actions[i].Base = &base
			again, places = append(again, actions[i]), append(places, i)
		}
	}
	better, err := c.act(ctx, again)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		results[place] = better[i]
	}
	answers := make([]Answer, len(queries))
	for i, q := range queries {
		answers[i].Release, answers[i].Err = c.release(q, results[i])
	}
	return answers, nil
}

// suggestedBase returns the base to ask for after the hub has refused a query that names none.
func suggestedBase(q Query, e *hubError) (Base, bool) {
	if e == nil || q.Base.Name != "" {
		return Base{}, false
	}
	bases := e.Extra.DefaultBases
	for _, o := range e.Extra.Releases {
		if channel, err := ParseChannel(o.Channel); err == nil && channel.Full() == q.Channel.Full() {
			bases = append(bases, o.Base)
		}
	}
	for _, b := range bases {
		if b.Covers(q.Base) {
			if b.System() == "" { // the hub does not take "all" back
				b = defaultBase
			}
			return Base{q.Base.Architecture, b.Name, b.Channel}, true
		}
	}
	return Base{}, false
}

// release checks the result of a query.
func (c *Client) release(q Query, result actionResult) (Release, error) {
	if result.Error != nil {
		return Release{}, c.explain(q, result.Error)
	}
	e := result.Charm
	if e == nil || e.Type != TypeCharm && e.Type != TypeBundle {
		return Release{}, fmt.Errorf("the hub's answer for %q has neither a charm nor a bundle", q.Name)
	}
	r := Release{
		Type: e.Type, ID: cmp.Or(e.ID, result.ID), Name: q.Name, Revision: e.Revision, Version: e.Version,
		ReleasedAt: result.ReleasedAt, Base: chooseBase(e.Bases, q.Base), Bases: e.Bases, Download: e.Download,
	}
	if q.Revision == nil {
		channel, err := ParseChannel(cmp.Or(result.EffectiveChannel, q.Channel.String()))
		if err != nil {
			return Release{}, fmt.Errorf("the hub's answer for %q has an %w", q.Name, err)
		}
		r.Channel, r.ChannelRevision, r.Resources = channel.Full(), e.Revision, e.Resources
	}
	return r, nil
}

// Resource finds one revision of a resource, for one revision of the named charm. The answer has another
// revision only if an offline hub has the user's own file for the resource.
func (c *Client) Resource(
	ctx context.Context, charm string, charmRevision int, name string, revision int,
) (Resource, error) {
	key := fmt.Sprintln(c.root, charm, name, revision)
	results, err := c.act(ctx, []action{{
		Action: "download", Name: charm, Revision: &charmRevision,
		ResourceRevisions: []resourceRevision{{name, revision}},
	}})
	if saved, ok := recall[Resource](c.cache, key); ok && errors.Is(err, ErrUnreachable) {
		return saved, nil
	} else if err != nil {
		return Resource{}, err
	}
	if e := results[0].Error; e != nil && e.Code != codeNoResource {
		return Resource{}, c.explain(Query{Name: charm, Revision: &charmRevision}, e)
	}
	if e := results[0].Charm; e != nil {
		for _, r := range e.Resources {
			isReplaced := r.Revision >= firstOwnRevision && revision < firstOwnRevision
			if r.Name == name && (r.Revision == revision || isReplaced) {
				remember(c.cache, key, r)
				return r, nil
			}
		}
	}
	return Resource{}, notFoundf("resource %q of %q has no revision %d on %s", name, charm, revision, c)
}

var refreshFields = []string{"bases", "download", "id", "name", "resources", "revision", "type", "version"}

// act sends a batch of actions, and returns their results in the same order.
func (c *Client) act(ctx context.Context, actions []action) ([]actionResult, error) {
	if len(actions) == 0 {
		return nil, nil
	}
	for i := range actions {
		actions[i].InstanceKey = strconv.Itoa(i)
	}
	var reply refreshReply
	err := c.call(ctx, "/v2/charms/refresh", refreshRequest{[]installed{}, actions, refreshFields}, &reply)
	if errors.Is(err, ErrNotFound) { // a hub reports an unknown name in the action's result
		return nil, fmt.Errorf("%s is not a hub, since it answered 404: check charmhub-url", c)
	} else if err != nil {
		return nil, err
	}
	results := make([]actionResult, len(actions))
	for i, a := range actions {
		at := slices.IndexFunc(reply.Results, func(r actionResult) bool { return r.InstanceKey == a.InstanceKey })
		if at < 0 {
			return nil, fmt.Errorf("the hub gave no answer for %q", a.Name)
		}
		results[i] = reply.Results[at]
	}
	return results, nil
}
