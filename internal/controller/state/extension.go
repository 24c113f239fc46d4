package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// SetExtensions says which extensions this build has. The records of any other are kept untouched.
func (c *Controller) SetExtensions(set *extend.Set) { c.extensions.Store(set) }

// ExtensionCaller is who calls an extension's method. Self is the agent's name, if it is a machine or a unit.
type ExtensionCaller struct {
	Kind extend.Caller
	Self string
}

// CallExtension answers a call of an extension's method. A read returns an [rpc.Later] while its result
// is the one that the caller has seen.
func (m *Model) CallExtension(
	ctx context.Context, caller ExtensionCaller, call api.ExtensionCall,
) (api.ExtensionReply, error) {
	if call.Writes {
		return api.ExtensionReply{}, m.Change(ctx, func(t *Txn) error { return t.writeForExtension(caller, call) })
	}
	box, err := Watch(ctx, m, call.Seen, func(v View) (json.RawMessage, error) {
		return m.controller.handleExtensionCall(extensionStore{View: v, caller: caller}, call)
	})
	return api.ExtensionReply{Result: box.Value, Digest: box.Digest}, err
}

func (t *Txn) writeForExtension(caller ExtensionCaller, call api.ExtensionCall) error {
	_, err := t.controller.handleExtensionCall(extensionStore{View: t.View, txn: t, caller: caller}, call)
	return err
}

// applyExtensionCalls makes the writes that a hook's tools have queued. Any failure is the hook's, since
// the uniter would otherwise try the same commit for ever.
func (t *Txn) applyExtensionCalls(self string, calls []api.ExtensionCall) error {
	for _, call := range calls {
		if err := t.writeForExtension(ExtensionCaller{extend.UnitAgent, self}, call); err != nil {
			return invalid("%s: %v", call.Extension, err)
		}
	}
	return nil
}

func (c *Controller) handleExtensionCall(store extensionStore, call api.ExtensionCall) (json.RawMessage, error) {
	e := c.extensions.Load().Find(call.Extension)
	if e == nil {
		return nil, &rpc.Error{
			Code: rpc.NotImplemented, Message: fmt.Sprintf("the controller has no extension %q", call.Extension),
		}
	}
	method, known := e.Methods[call.Method]
	switch {
	case !known || method.Writes != (store.txn != nil):
		return nil, fmt.Errorf("the method %q of the extension %q is %w", call.Method, e.Name, rpc.NotImplemented)
	case method.Callers&store.caller.Kind == 0:
		return nil, errPermission
	}
	if store.caller.Self != "" {
		if err := store.exists(store.caller.Self); err != nil {
			return nil, err
		}
	}
	return extend.Guard(e.Name+" "+call.Method, func() (json.RawMessage, error) {
		return method.Handle(store, call.Arg)
	})
}

// extensionFormats lists the kinds of extension record that the model has.
func (v View) extensionFormats() (formats []api.ExtensionFormat) {
	for _, doc := range extensionRecords.All(v) {
		format := api.ExtensionFormat{Extension: doc.Extension, Record: doc.Record, Version: doc.Version}
		if !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	return formats
}

// checkExtensionFormats returns an error if this controller could not read an arriving model's records.
func (c *Controller) checkExtensionFormats(formats []api.ExtensionFormat) error {
	for _, format := range formats {
		e := c.extensions.Load().Find(format.Extension)
		if e == nil {
			return invalid("the model has records of the extension %q, which the target controller lacks",
				format.Extension)
		}
		if r := e.Records[format.Record]; r != nil && r.Version < format.Version {
			return invalid("the model has %q records of the extension %q in format %d, and the target reads format %d",
				format.Record, format.Extension, format.Version, r.Version)
		}
	}
	return nil
}

// UpgradeExtensionRecords converts the records of this build's extensions to their present formats, in
// batches. It is safe to repeat. If there is any to convert, it first waits until no node runs an older build.
func (c *Controller) UpgradeExtensionRecords(ctx context.Context) error {
	summaries, err := c.Models(ctx)
	if err != nil {
		return err
	}
	for _, summary := range summaries {
		err := c.model(summary.UUID).upgradeExtensionRecords(ctx)
		if err != nil && !errors.Is(err, rpc.ModelNotFound) {
			return fmt.Errorf("model %q: %w", summary.Name, err)
		}
	}
	return nil
}

func (m *Model) upgradeExtensionRecords(ctx context.Context) error {
	const batch = 8 // so that even records of the largest size fit in one change
	kindOf := func(doc extensionDoc) *extend.Record {
		if e := m.controller.extensions.Load().Find(doc.Extension); e != nil {
			return e.Records[doc.Record]
		}
		return nil
	}
	outdated, err := Read(m, func(v View) (docs []extensionDoc, _ error) {
		for _, doc := range extensionRecords.All(v) {
			if r := kindOf(doc); r != nil && doc.Version < r.Version {
				doc.Value = nil
				docs = append(docs, doc)
			}
		}
		return docs, nil
	})
	if err != nil || len(outdated) == 0 {
		return err
	}
	if err := m.controller.awaitNoOlderNode(ctx); err != nil {
		return err
	}
	for docs := range slices.Chunk(outdated, batch) {
		err := m.Change(ctx, func(t *Txn) error {
			store := extensionStore{View: t.View, txn: t, caller: ExtensionCaller{Kind: extend.ModelWorker}}
			for _, doc := range docs {
				value, err := store.Get(kindOf(doc), doc.Owner)
				if err == nil && value != nil {
					err = store.Put(kindOf(doc), doc.Owner, value)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
