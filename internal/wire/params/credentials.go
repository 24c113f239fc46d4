package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Methods that replace credentials.
var (
	// SetUserPassword ends every session of the user, except the one that calls it.
	SetUserPassword = rpc.Method[PasswordChanges, Outcomes]{Facade: "UserManager", Version: 3, Method: "SetPassword"}

	// RenewCertificates asks every node to replace its certificates. A node that is down does so when it is back.
	RenewCertificates = rpc.Method[rpc.None, rpc.None]{Facade: "Plenum", Version: 1, Method: "RenewCertificates"}
	// AwaitRenewal returns once every node that is up has answered the latest request.
	AwaitRenewal = rpc.Method[rpc.None, Results[Renewal]]{Facade: "Plenum", Version: 1, Method: "AwaitRenewal"}
)

// PasswordChanges are the parameters of SetUserPassword.
type PasswordChanges struct {
	Changes []PasswordChange `json:"changes"`
}

// PasswordChange is a user's tag and new password.
type PasswordChange struct {
	Tag      string `json:"tag"`
	Password string `json:"password"`
}

// Renewal is a node's answer to RenewCertificates. Expires and Error are both zero if the node has not answered.
type Renewal struct {
	Node    string    `json:"node"`
	Expires time.Time `json:"expires,omitzero"` // of the new certificates
	Error   string    `json:"error,omitempty"`
}
