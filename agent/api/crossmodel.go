package api

import (
	"context"
	"iter"

	"github.com/juju/names/v4"
)

// Link ties a model to one offer of another model that it consumes.
type Link struct {
	// Name is what both models know the link by, and what the consumer logs in as.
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

// Side is all that one model shows the other over a link. Each replaces the one
// before, so none has to arrive but the last. Relations go by the consumer's IDs.
type Side struct {
	Link      string `json:"link"`
	ModelUUID string `json:"model-uuid"`

	// Revision is that of this model's last change to the relations. Handled is the
	// other model's, if this one's units have run all the hooks that came of it.
	Revision Revision `json:"revision"`
	Handled  Revision `json:"handled"`

	Relations map[int]RelationSide `json:"relations,omitempty"`

	// Leaving is the consumer's way to end the link.
	Leaving bool `json:"leaving,omitempty"`

	// The rest is the offer's to say.
	Status    Status           `json:"status,omitzero"`
	Endpoints []RemoteEndpoint `json:"endpoints,omitempty"`
	Ended     []int            `json:"ended,omitempty"`
	Refused   map[int]string   `json:"refused,omitempty"` // with the reason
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
	Units map[int]Settings `json:"units,omitempty"` // by number

	// Sources are the CIDRs that the consumer's units connect from.
	Sources []string `json:"sources,omitempty"`
}

// LinkMove says that the model of a link's offer has moved to another controller.
type LinkMove struct {
	Link string     `json:"link"`
	To   Controller `json:"to"`
}

// LinksClient has the calls of the worker that keeps up a model's links.
type LinksClient struct{ conn *Conn }

// Links returns the calls about the offers that the model consumes.
func (c *Conn) Links() LinksClient { return LinksClient{c} }

// Watch follows the links that have not ended.
func (c LinksClient) Watch(ctx context.Context) iter.Seq2[[]Link, error] {
	return watch(ctx, c.conn, linksWatch)
}

// WatchSide follows what the model shows over a link.
func (c LinksClient) WatchSide(ctx context.Context, link string) iter.Seq2[Side, error] {
	return linksWatchSide.Watch(ctx, c.conn.client, link)
}

// Receive gives the model what an offer shows it.
func (c LinksClient) Receive(ctx context.Context, side Side) error {
	return send(ctx, c.conn, linksReceive, side)
}

// Fail shows why a link is down, until the next Receive.
func (c LinksClient) Fail(ctx context.Context, failure Failure) error {
	return send(ctx, c.conn, linksFail, failure)
}

// Move records where a link now leads.
func (c LinksClient) Move(ctx context.Context, move LinkMove) error {
	return send(ctx, c.conn, linksMove, move)
}

// End records that nothing is at the other end of a link, and breaks its relations.
func (c LinksClient) End(ctx context.Context, link string) error {
	return send(ctx, c.conn, linksEnd, link)
}

// OfferClient has the only calls that a consumer can make in an offer's model. They
// return ErrDead once the offer has been removed, or the consumer has left.
type OfferClient struct{ *Conn }

// Offer returns the calls of a connection that logged in with [Link.Info].
func (c *Conn) Offer() OfferClient { return OfferClient{c} }

// WatchSide follows what the offer shows the consumer.
func (c OfferClient) WatchSide(ctx context.Context) iter.Seq2[Side, error] {
	return watch(ctx, c.Conn, offerWatchSide)
}

// WatchAddresses follows the API addresses of the offer's controller.
func (c OfferClient) WatchAddresses(ctx context.Context) iter.Seq2[[]string, error] {
	return watch(ctx, c.Conn, offerWatchAddresses)
}

// Receive gives the offer what the consumer shows it.
func (c OfferClient) Receive(ctx context.Context, side Side) error {
	return send(ctx, c.Conn, offerReceive, side)
}
