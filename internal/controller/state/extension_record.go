package state

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/extend"
)

const maxExtensionRecord = 256 << 10

// extensionRecords are by KIND-OWNER/EXTENSION/RECORD, with the owner's name escaped. The owner comes first,
// so that its removal finds the records even of extensions that this build lacks.
var extensionRecords = store.NewKind[extensionDoc]("extension")

type extensionDoc struct {
	Extension string          `json:"extension"`
	Record    string          `json:"record"`
	Owner     string          `json:"owner"`
	Version   int             `json:"version"`
	Value     json.RawMessage `json:"value"`
}

func extensionOwner(kind extend.Owner, name string) string {
	return string(kind) + "-" + url.PathEscape(name)
}

func extensionID(r *extend.Record, owner string) string {
	return extensionOwner(r.Owner, owner) + "/" + r.Extension + "/" + r.Name
}

func (t *Txn) removeExtensionRecords(kind extend.Owner, name string) {
	extensionRecords.DeleteUnder(t, extensionOwner(kind, name))
}

// extensionStore is an [extend.Store]. It holds an agent to its own records, whatever a handler asks for.
type extensionStore struct {
	View
	txn    *Txn // nil for a read
	caller ExtensionCaller
}

func (s extensionStore) Own(kind extend.Owner) string {
	switch self, isUnit := s.caller.Self, s.caller.Kind == extend.UnitAgent; {
	case isUnit && kind == extend.Application:
		return applicationOf(self)
	case isUnit && kind == extend.Machine:
		return units.Value(s, self).Machine
	case isUnit && kind == extend.Unit, s.caller.Kind == extend.MachineAgent && kind == extend.Machine:
		return self
	}
	return ""
}

func (s extensionStore) mayWrite(r *extend.Record, owner string) bool {
	switch s.caller.Kind {
	case extend.MachineAgent:
		return r.Owner == extend.Machine && owner == s.caller.Self
	case extend.UnitAgent:
		return r.Owner == extend.Unit && owner == s.caller.Self
	default:
		return true
	}
}

func (s extensionStore) mayRead(r *extend.Record, owner string) bool {
	within := r.Owner == extend.Model || (owner != "" && owner == s.Own(r.Owner))
	return s.mayWrite(r, owner) || (r.Shared && within)
}

func (s extensionStore) Get(r *extend.Record, owner string) (json.RawMessage, error) {
	if !s.mayRead(r, owner) {
		return nil, errPermission
	}
	doc, found := extensionRecords.Get(s, extensionID(r, owner))
	if !found || doc.Version == r.Version {
		return doc.Value, nil
	}
	what := fmt.Sprintf("the %s record of %s %q", r.Name, r.Owner, owner)
	if doc.Version > r.Version {
		return nil, fmt.Errorf("%s has format %d, and this build reads format %d", what, doc.Version, r.Version)
	}
	value, err := extend.Guard(r.Extension, func() (json.RawMessage, error) {
		return r.Upgrade(doc.Version, doc.Value)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot convert %s from format %d: %w", what, doc.Version, err)
	}
	return value, nil
}

func (s extensionStore) Owners(r *extend.Record) (owners []string) {
	prefix, suffix := extensionOwner(r.Owner, ""), "/"+r.Extension+"/"+r.Name
	for id := range extensionRecords.Sizes(s, prefix) {
		escaped, isKind := strings.CutSuffix(id[len(prefix):], suffix)
		if owner, err := url.PathUnescape(escaped); isKind && err == nil && s.mayRead(r, owner) {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, natural.Compare)
	return owners
}

func (s extensionStore) Put(r *extend.Record, owner string, value json.RawMessage) error {
	if s.txn == nil || !s.mayWrite(r, owner) {
		return errPermission
	}
	id := extensionID(r, owner)
	if value == nil {
		extensionRecords.Delete(s.txn, id)
		return nil
	}
	if err := s.checkOwnerExists(r.Owner, owner); err != nil {
		return err
	}
	if len(value) > maxExtensionRecord {
		return invalid("the %s record would take %d bytes, and the limit is %d", r.Name, len(value), maxExtensionRecord)
	}
	if stored := extensionRecords.Value(s, id).Version; stored > r.Version {
		return invalid("the %s record has format %d, and this build writes format %d", r.Name, stored, r.Version)
	}
	if s.caller.Kind == extend.User {
		s.txn.MarkAddition()
	}
	extensionRecords.Put(s.txn, id, extensionDoc{
		Extension: r.Extension, Record: r.Name, Owner: owner, Version: r.Version, Value: value,
	})
	return nil
}

func (v View) checkOwnerExists(kind extend.Owner, name string) (err error) {
	switch kind {
	case extend.Application:
		_, err = v.application(name)
	case extend.Machine:
		_, err = v.machine(name)
	case extend.Unit:
		_, err = v.unit(name)
	default:
		if name != "" {
			err = invalid(`the owner of a model's record is "", not %q`, name)
		}
	}
	return err
}
