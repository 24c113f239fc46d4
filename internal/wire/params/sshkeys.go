package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

func keyManager[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "KeyManager", Version: 1, Method: method}
}

// The KeyManager facade.
var (
	AddKeys    = keyManager[KeysArgs, Outcomes]("AddKeys")
	DeleteKeys = keyManager[KeysArgs, Outcomes]("DeleteKeys")
	ListKeys   = keyManager[ListKeysArgs, Results[Result[[]string]]]("ListKeys")
)

func sshClient[P, R any](method string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "SSHClient", Version: 4, Method: method}
}

// The SSHClient facade. Each entity is a machine or a unit.
var (
	SSHAllAddresses   = sshClient[Entities, Results[SSHAddresses]]("AllAddresses")
	SSHPrivateAddress = sshClient[Entities, Results[SSHAddress]]("PrivateAddress")
	SSHProxy          = sshClient[rpc.None, SSHProxyResult]("Proxy")
	SSHPublicAddress  = sshClient[Entities, Results[SSHAddress]]("PublicAddress")
	SSHPublicKeys     = sshClient[Entities, Results[SSHHostKeys]]("PublicKeys")
)

// AuthorizeKeys lets keys log in to one machine, besides the keys of its model.
var AuthorizeKeys = rpc.Method[AuthorizeKeysArgs, rpc.None]{Facade: "Plenum", Version: 1, Method: "AuthorizeKeys"}

// KeysArgs are public keys to add, or the fingerprints or comments of keys to delete.
type KeysArgs struct {
	User string   `json:"user"` // as in Juju, the keys are the model's, whichever user is named
	Keys []string `json:"ssh-keys"`
}

// ListKeysArgs asks for the model's keys once for each entity, whatever that is.
type ListKeysArgs struct {
	Entities Entities `json:"entities"`
	Full     bool     `json:"mode"` // whole keys, in place of "FINGERPRINT (COMMENT)"
}

// AuthorizeKeysArgs are public keys for a machine.
type AuthorizeKeysArgs struct {
	Machine string   `json:"machine"`
	Keys    []string `json:"keys"`
}

// SSHAddress is a machine's main address.
type SSHAddress struct {
	Address string `json:"address,omitempty"`
	Outcome
}

// SSHAddresses are all of a machine's addresses.
type SSHAddresses struct {
	Addresses []string `json:"addresses"`
	Outcome
}

// SSHHostKeys are the public keys of a machine's SSH server.
type SSHHostKeys struct {
	Keys []string `json:"public-keys,omitempty"`
	Outcome
}

// SSHProxyResult says whether a client should reach machines through the controller's host.
type SSHProxyResult struct {
	UseProxy bool `json:"use-proxy"`
}
