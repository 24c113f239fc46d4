package api

import "context"

// Relation is a relation as one unit sees it.
type Relation struct {
	ID       int    `json:"id"`
	Life     Life   `json:"life"`
	Endpoint string `json:"endpoint"`

	// Application is the other side, or the unit's own in a peer relation.
	Application string `json:"application"`
	Peer        bool   `json:"peer,omitempty"`

	// Key has the endpoints, as in "web:db pg:sql".
	Key string `json:"key,omitempty"`

	// RemoteModel is the UUID of Application's model, if that is not the unit's model.
	RemoteModel string `json:"remote-model,omitempty"`

	// Implicit says that the endpoint is not the charm's own, so it has no hooks.
	Implicit bool `json:"implicit,omitempty"`

	// Members has each unit on the other side, with the revision of its data.
	Members map[string]Revision `json:"members,omitempty"`

	// ApplicationData is the revision of Application's data, or 0 if it has none.
	ApplicationData Revision `json:"application-data,omitempty"`
}

// Bag identifies a data bag: the data of one unit or application in a relation.
type Bag struct {
	Relation int    `json:"relation"`
	Owner    string `json:"owner"` // "app/0" or "app"
}

// RelationEdit is a change to the unit's own bag, or to its application's.
type RelationEdit struct {
	Bag  Bag  `json:"bag"`
	Edit Edit `json:"edit"`
}

// RelationData reads a bag. It returns ErrNotFound if the relation is gone, and
// ErrUnauthorized if this unit may not read the bag. The bag of a unit that never joined gives ErrNotValid.
func (c UnitClient) RelationData(ctx context.Context, bag Bag) (Settings, error) {
	return unitRelationData.Call(ctx, c.client, bag)
}
