package state

import (
	"context"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// escalations has one record, which exists once a client has allowed force in the teardown of the controller.
var escalations = store.NewKind[escalationDoc]("escalation")

type escalationDoc struct {
	ForceAt time.Time         `json:"force-at"`
	Reasons map[string]string `json:"reasons,omitempty"` // why each model was forced, by UUID
}

// AllowForce lets [Controller.EscalateTeardown] use force on the dying models. A later call replaces the time.
func (c *Controller) AllowForce(ctx context.Context, at time.Time) error {
	return c.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		w.MarkRemoval()
		escalations.Edit(w, singleton, func(doc *escalationDoc) { doc.ForceAt = at })
		return nil
	})
}

// AwaitForceAllowed waits until AllowForce has been called and a model is left.
func (c *Controller) AwaitForceAllowed(ctx context.Context) error {
	return c.records.Await(ctx, func(r *store.Reader) (bool, error) {
		return escalations.Has(r, singleton) && modelIndex.Count(r) > 0, nil
	})
}

func (c *Controller) escalation() (doc escalationDoc, err error) {
	err = c.records.View(func(r *store.Reader) error {
		doc = escalations.Value(r, singleton)
		return nil
	})
	return doc, err
}

// WhyForced returns why EscalateTeardown forced a model, or "" if it did not.
func (c *Controller) WhyForced(uuid string) (string, error) {
	doc, err := c.escalation()
	return doc.Reasons[uuid], err
}

// EscalateTeardown forces the removal of each dying model that has a unit in error, or whose time is up.
func (c *Controller) EscalateTeardown(
	ctx context.Context, now time.Time, connected func(model, agent string) bool,
) error {
	doc, err := c.escalation()
	if err != nil || doc.ForceAt.IsZero() {
		return err
	}
	return c.eachModel(ctx, func(m *Model) error {
		reason, err := Read(m, func(v View) (string, error) {
			return v.reasonToForce(!now.Before(doc.ForceAt), func(agent string) bool {
				return connected(m.UUID, agent)
			}), nil
		})
		if err != nil || reason == "" {
			return err
		}
		return m.force(ctx, reason)
	})
}

// reasonToForce returns "" for a model whose cloud has failed. Force would leave its instances behind, and only the
// user may decide that.
func (v View) reasonToForce(timeIsUp bool, connected Presence) string {
	m := models.Value(v, singleton)
	if m.life() == api.Alive || m.Teardown.Error != "" {
		return ""
	}
	if !m.Teardown.ForceAt.IsZero() && !time.Now().Before(m.Teardown.ForceAt) {
		return "" // it is being forced already
	}
	switch removal := v.Removal(connected); {
	case len(removal.Errors) > 0:
		return fmt.Sprintf("%s: %s", removal.Errors[0].Entity, removal.Errors[0].Message)
	case timeIsUp:
		return "timed out, still " + summarise(removal)
	}
	return ""
}

// force records the reason first, because the model may be gone soon after it is forced.
func (m *Model) force(ctx context.Context, reason string) error {
	err := m.controller.records.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
		w.MarkRemoval()
		escalations.Edit(w, singleton, func(doc *escalationDoc) {
			if doc.Reasons == nil {
				doc.Reasons = map[string]string{}
			}
			doc.Reasons[m.UUID] = reason
		})
		return nil
	})
	if err != nil {
		return err
	}
	return m.Change(ctx, func(t *Txn) error {
		return t.DestroyModel(params.DestroyModelArg{Force: true, MaxWait: new(time.Duration(0))})
	})
}
