package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/plenum-agents/plenum/agent/api"
)

// HookKind is a hook's name without its endpoint or storage prefix.
type HookKind string

// The kinds of hook.
const (
	Install               HookKind = "install"
	Start                 HookKind = "start"
	ConfigChanged         HookKind = "config-changed"
	UpgradeCharm          HookKind = "upgrade-charm"
	UpdateStatus          HookKind = "update-status"
	Stop                  HookKind = "stop"
	Remove                HookKind = "remove"
	LeaderElected         HookKind = "leader-elected"
	LeaderSettingsChanged HookKind = "leader-settings-changed"
	RelationCreated       HookKind = "relation-created"
	RelationJoined        HookKind = "relation-joined"
	RelationChanged       HookKind = "relation-changed"
	RelationDeparted      HookKind = "relation-departed"
	RelationBroken        HookKind = "relation-broken"
	StorageAttached       HookKind = "storage-attached"
	StorageDetaching      HookKind = "storage-detaching"
)

// Hook is a hook to run, with the remote state that the charm will have seen once the hook succeeds.
type Hook struct {
	Kind HookKind `json:"kind"`

	// Endpoint is set for a relation hook. RemoteUnit is empty if the hook is not about a particular unit.
	Endpoint      string `json:"endpoint,omitempty"`
	Relation      int    `json:"relation,omitempty"`
	RemoteUnit    string `json:"remote-unit,omitempty"`
	DepartingUnit string `json:"departing-unit,omitempty"`

	// Storage is set for a storage hook, and Secret for a secret hook.
	Storage api.StorageID   `json:"storage,omitempty"`
	Secret  api.SecretEvent `json:"secret,omitzero"`

	Revision api.Revision `json:"revision,omitempty"` // of a bag, or of the leader's settings
	Config   string       `json:"config,omitempty"`
	Boot     string       `json:"boot,omitempty"`
}

// Name returns the name that the charm knows the hook by.
func (h Hook) Name() string {
	if prefix := cmp.Or(h.Endpoint, h.Storage.Name()); prefix != "" {
		return prefix + "-" + string(h.Kind)
	}
	return string(h.Kind)
}

// OnTimer reports whether a timer triggers the hook, and not a change.
func (h Hook) OnTimer() bool { return h.Kind == UpdateStatus || !h.Secret.Due.IsZero() }

// withRemoteState returns the hook with the revision, config digest or boot that it would see if it ran now.
func (h Hook) withRemoteState(local Local, remote api.Unit) Hook {
	switch h.Kind {
	case ConfigChanged:
		h.Config = configDigest(remote)
	case Start:
		h.Boot = local.ThisBoot
	case LeaderElected, LeaderSettingsChanged:
		h.Revision = remote.LeaderSettings
	case RelationJoined, RelationChanged:
		r := remoteRelation(remote, h.Relation)
		if h.RemoteUnit == "" {
			h.Revision = max(h.Revision, r.ApplicationData)
		} else {
			h.Revision = max(h.Revision, r.Members[h.RemoteUnit])
		}
	}
	return h
}

// configDigest returns a digest of everything that triggers config-changed when it changes.
func configDigest(remote api.Unit) string {
	data, _ := json.Marshal(remote.Config) // it has just been decoded
	for _, name := range remote.SetToDefault {
		data = append(data, name+"\x00"...)
	}
	if remote.Trusted {
		data = append(data, "trusted"...)
	}
	sum := sha256.Sum256(append(data, remote.Address...))
	return hex.EncodeToString(sum[:16])
}
