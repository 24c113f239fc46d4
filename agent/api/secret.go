package api

import (
	"context"
	"time"
)

// SecretContent is the keys and values of one revision of a secret.
type SecretContent map[string][]byte

// String hides the values, so that they cannot leak into a log or an error.
func (SecretContent) String() string { return "(secret)" }

// SecretInfo is the metadata that a secret's owner has set.
type SecretInfo struct {
	Label       string `json:"label,omitempty"`
	Description string `json:"description,omitempty"`
	Rotation    string `json:"rotation,omitempty"` // such as "daily"
}

// Secret is a secret as its owner sees it, without its content.
type Secret struct {
	ID    string `json:"id"`
	Owner string `json:"owner"` // "app/0" or "app"
	SecretInfo

	Revisions []int         `json:"revisions"`        // in order, and never empty
	Expires   time.Time     `json:"expires,omitzero"` // of the latest revision
	Rotates   time.Time     `json:"rotates,omitzero"`
	Grants    []SecretGrant `json:"grants,omitempty"`
}

// SecretGrant lets a unit or an application read a secret while a relation lasts.
type SecretGrant struct {
	Relation int    `json:"relation"`
	To       string `json:"to"` // "app/0" or "app"
}

// SecretChange is all that a hook has done to one secret. Zero fields change nothing.
type SecretChange struct {
	ID string `json:"id"`

	// Owner is set for a new secret: the unit, or the application that it leads.
	Owner string `json:"owner,omitempty"`

	Info *SecretInfo `json:"info,omitempty"`

	// Content creates a new revision, unless it equals the content of the latest revision.
	Content SecretContent `json:"content,omitempty"`
	Expires time.Time     `json:"expires,omitzero"`

	// Track makes the unit itself track the resulting revision.
	Track bool `json:"track,omitempty"`

	Grants *[]SecretGrant `json:"grants,omitempty"`

	RemoveRevisions []int `json:"remove-revisions,omitempty"`
	Remove          bool  `json:"remove,omitempty"`
}

// SecretEventKind is the name of a secret hook.
type SecretEventKind string

// The secret hooks. The first is for readers, and the others for the owner.
const (
	SecretChanged SecretEventKind = "secret-changed"
	SecretRemove  SecretEventKind = "secret-remove"
	SecretRotate  SecretEventKind = "secret-rotate"
	SecretExpired SecretEventKind = "secret-expired"
)

// SecretEvent is a secret hook that a unit has to run. It is pending until a [Commit] says that it has run. The
// controller tracks these events, so a new leader continues where the old leader stopped.
type SecretEvent struct {
	Kind     SecretEventKind `json:"kind"`
	ID       string          `json:"id"`
	Label    string          `json:"label,omitempty"`
	Revision int             `json:"revision"`

	// Model is the UUID of the secret's model, if that is not the unit's model.
	Model string `json:"model,omitempty"`

	// Due is set for rotation and expiry. The hook must not run before then.
	Due time.Time `json:"due,omitzero"`
}

// SecretQuery names a secret to read, by its ID or its label. If both are set, the label becomes this unit's name for
// the secret.
type SecretQuery struct {
	ID    string `json:"id,omitempty"`
	Label string `json:"label,omitempty"`

	// A unit tracks the revision that it first read. Peek reads the latest revision instead. Refresh reads the latest
	// revision, and tracks it from now on.
	Peek    bool `json:"peek,omitempty"`
	Refresh bool `json:"refresh,omitempty"`
}

// ReadSecret returns a secret's content. It returns ErrNotFound if there is no such
// secret, and ErrUnauthorized if this unit may not read it.
func (c UnitClient) ReadSecret(ctx context.Context, query SecretQuery) (SecretContent, error) {
	return unitReadSecret.Call(ctx, c.client, query)
}

// Secrets returns the secrets of the unit, and then those of its application.
func (c UnitClient) Secrets(ctx context.Context) ([]Secret, error) {
	return get(ctx, c.Conn, unitSecrets)
}
