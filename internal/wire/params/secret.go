package params

import (
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func secrets[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "Secrets", Version: 2, Method: method}
}

// The Secrets facade. Wherever it takes a URI and a label, one of the two is enough.
var (
	CreateSecrets = secrets[SecretArgs[SecretArg], Results[Result[string]]]("CreateSecrets")
	UpdateSecrets = secrets[SecretArgs[UpdateSecretArg], Outcomes]("UpdateSecrets")
	RemoveSecrets = secrets[SecretArgs[RemoveSecretArg], Outcomes]("RemoveSecrets")
	GrantSecret   = secrets[SecretAccessArg, Outcomes]("GrantSecret")
	RevokeSecret  = secrets[SecretAccessArg, Outcomes]("RevokeSecret")
	ListSecrets   = secrets[ListSecretsArgs, Results[Secret]]("ListSecrets")
)

// SecretArgs are the items of a call.
type SecretArgs[T any] struct {
	Args []T `json:"args"`
}

// SecretArg is a user secret. Its label is its name.
type SecretArg struct {
	Label       string      `json:"label,omitempty"`
	Description string      `json:"description,omitempty"`
	Content     SecretValue `json:"content"`
}

// SecretValue is the content of a revision, or why it cannot be read.
type SecretValue struct {
	Data api.SecretContent `json:"data,omitempty"`
	Outcome
}

// UpdateSecretArg changes a secret. An empty field changes nothing.
type UpdateSecretArg struct {
	URI           string `json:"uri"`
	ExistingLabel string `json:"existing-label"`
	SecretArg

	// AutoPrune removes each old revision once no unit tracks it.
	AutoPrune *bool `json:"auto-prune,omitempty"`
}

// RemoveSecretArg removes a secret, or only the given revisions.
type RemoveSecretArg struct {
	URI       string `json:"uri"`
	Label     string `json:"label"`
	Revisions []int  `json:"revisions,omitempty"`
}

// SecretAccessArg names a secret and applications. Access changes for all the applications, or for none.
type SecretAccessArg struct {
	URI          string   `json:"uri"`
	Label        string   `json:"label"`
	Applications []string `json:"applications"`
}

// ListSecretsArgs asks for secrets, and with Reveal for their content.
type ListSecretsArgs struct {
	Reveal bool         `json:"show-secrets"`
	Filter SecretFilter `json:"filter"`
}

// SecretFilter selects secrets. Revision selects the revision whose content is revealed.
type SecretFilter struct {
	URI      string `json:"uri,omitempty"`
	Label    string `json:"label,omitempty"`
	OwnerTag string `json:"owner-tag,omitempty"`
	Revision int    `json:"revision,omitempty"`
}

// Secret is a secret that the user or a charm owns.
type Secret struct {
	URI            string           `json:"uri"`
	Version        int              `json:"version"`
	OwnerTag       string           `json:"owner-tag"`
	Label          string           `json:"label,omitempty"`
	Description    string           `json:"description,omitempty"`
	Rotation       string           `json:"rotate-policy,omitempty"`
	Rotates        time.Time        `json:"next-rotate-time,omitzero"`
	LatestRevision int              `json:"latest-revision"`
	Expires        time.Time        `json:"latest-expire-time,omitzero"`
	Created        time.Time        `json:"create-time"`
	Updated        time.Time        `json:"update-time"`
	Revisions      []SecretRevision `json:"revisions"`
	Access         []SecretAccess   `json:"access,omitempty"`
	Value          *SecretValue     `json:"value,omitempty"`
}

// SecretRevision is one revision of a secret.
type SecretRevision struct {
	Revision int       `json:"revision"`
	Backend  string    `json:"backend-name"`
	Created  time.Time `json:"create-time"`
	Updated  time.Time `json:"update-time"`
	Expires  time.Time `json:"expire-time,omitzero"`
}

// SecretAccess lets its target read a secret for as long as its scope exists.
type SecretAccess struct {
	Target string `json:"target-tag"`
	Scope  string `json:"scope-tag"`
	Role   string `json:"role"`
}
