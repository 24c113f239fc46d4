package api

import (
	"context"
	"iter"

	"github.com/juju/names/v4"
)

// Link connects a model to one offer that it consumes from another model.
type Link struct {
	// Name identifies the link in both models. The consumer also logs in with it.
	Name     string `json:"name"`
	Password string `json:"password"`

	ModelUUID  string     `json:"model-uuid"` // of the offer
	Controller Controller `json:"controller"`
}

// Info returns how the consumer logs in to the offer's model.
func (l Link) Info() Info {
	return Info{
		Addresses: l.Controller.Addresses, CACert: l.Controller.CACert, ModelUUID: l.ModelUUID,
		Tag: names.NewApplicationTag(l.Name), Password: l.Password,
	}
}

// Side is the whole state that one model publishes to the other over a link. Each Side replaces the previous one, so
// only the latest has to arrive. Relations are keyed by their IDs in the consumer's model.
type Side struct {
	Link      string `json:"link"`
	ModelUUID string `json:"model-uuid"`

	// Revision is the revision of this model's latest change to the relations. Handled is the other model's Revision,
	// once this model's units have run all the hooks that it caused.
	Revision Revision `json:"revision"`
	Handled  Revision `json:"handled"`

	Relations map[int]RelationSide `json:"relations,omitempty"`

	// Leaving is set by the consumer to end the link.
	Leaving bool `json:"leaving,omitempty"`

	// Only the offer's model sets the remaining fields.
	Status    Status           `json:"status,omitzero"`
	Endpoints []RemoteEndpoint `json:"endpoints,omitempty"`
	Ended     []int            `json:"ended,omitempty"`
	Refused   map[int]string   `json:"refused,omitempty"` // the reason, by relation ID
}

// RemoteEndpoint is an endpoint as another model sees it.
type RemoteEndpoint struct {
	Name      string `json:"name"`
	Role      string `json:"role"`
	Interface string `json:"interface"`
}

// RelationSide is one application's half of a relation between two models.
type RelationSide struct {
	Application string         `json:"application"`
	Endpoint    RemoteEndpoint `json:"endpoint"`
	Across      string         `json:"across"` // the name of the other half's endpoint

	Data  Settings         `json:"data,omitempty"`
	Units map[int]Settings `json:"units,omitempty"` // by unit number

	// Sources are the CIDRs that the consumer's units connect from.
	Sources []string `json:"sources,omitempty"`

	// Secrets are this half's secrets that the other half may read, or has read. Tracked has the revisions that this
	// half's units track of the other half's secrets. Both are keyed by the secret's ID.
	Secrets map[string]SharedSecret `json:"secrets,omitempty"`
	Tracked map[string][]int        `json:"tracked,omitempty"`
}

// SharedSecret is a secret as its owner's model shows it over one relation. It is zero once all grants are revoked.
type SharedSecret struct {
	// ToApplication and ToUnits say who is granted the secret. Units are given by their numbers.
	ToApplication bool  `json:"to-application,omitempty"`
	ToUnits       []int `json:"to-units,omitempty"`

	// Revisions are those that exist, in order. LastNumber is the highest that ever has.
	Revisions  []int `json:"revisions,omitempty"`
	LastNumber int   `json:"last-number,omitempty"`

	// Content is that of the latest revision. The other model keeps the earlier revisions that its units track.
	Content SecretContent `json:"content,omitempty"`
}

// LinkMove says that the model of a link's offer has moved to another controller.
type LinkMove struct {
	Link string     `json:"link"`
	To   Controller `json:"to"`
}

// LinksClient has the calls of the worker that maintains a model's links.
type LinksClient struct{ conn *Conn }

// Links returns the calls about the offers that the model consumes.
func (c *Conn) Links() LinksClient { return LinksClient{c} }

// Watch watches the links that have not ended.
func (c LinksClient) Watch(ctx context.Context) iter.Seq2[[]Link, error] {
	return watch(ctx, c.conn, linksWatch)
}

// WatchSide watches the Side that the model publishes over a link.
func (c LinksClient) WatchSide(ctx context.Context, link string) iter.Seq2[Side, error] {
	return linksWatchSide.Watch(ctx, c.conn.client, link)
}

// Receive passes the offer's Side to the consumer's model.
func (c LinksClient) Receive(ctx context.Context, side Side) error {
	return send(ctx, c.conn, linksReceive, side)
}

// Fail records why a link is down. The status shows the failure until the next Receive.
func (c LinksClient) Fail(ctx context.Context, failure Failure) error {
	return send(ctx, c.conn, linksFail, failure)
}

// Move records the controller that a link's offer has moved to.
func (c LinksClient) Move(ctx context.Context, move LinkMove) error {
	return send(ctx, c.conn, linksMove, move)
}

// End records that a link's offer is gone, and breaks the link's relations.
func (c LinksClient) End(ctx context.Context, link string) error {
	return send(ctx, c.conn, linksEnd, link)
}

// OfferClient has the only calls that a consumer can make in an offer's model. They
// return ErrDead once the offer has been removed, or the consumer has left.
type OfferClient struct{ *Conn }

// Offer returns the calls of a connection that logged in with [Link.Info].
func (c *Conn) Offer() OfferClient { return OfferClient{c} }

// WatchSide watches the Side that the offer publishes to the consumer.
func (c OfferClient) WatchSide(ctx context.Context) iter.Seq2[Side, error] {
	return watch(ctx, c.Conn, offerWatchSide)
}

// WatchAddresses watches the API addresses of the offer's controller.
func (c OfferClient) WatchAddresses(ctx context.Context) iter.Seq2[[]string, error] {
	return watch(ctx, c.Conn, offerWatchAddresses)
}

// Receive passes the consumer's Side to the offer's model.
func (c OfferClient) Receive(ctx context.Context, side Side) error {
	return send(ctx, c.Conn, offerReceive, side)
}
