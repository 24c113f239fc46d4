package state

import (
	"encoding/json"
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// These limits keep a batch small enough for the target to import in one transaction.
const (
	batchRecords = 1000
	batchBytes   = 2 << 20
)

// Export returns a batch of a frozen model's records. Records are copied unchanged unless their kind has a case
// below. TestExportKnowsEveryKind fails for a new kind until someone decides which applies.
func (m *Model) Export(from string) (api.Batch, error) {
	return Read(m, func(v View) (batch api.Batch, err error) {
		if phase := v.Migration().Phase; phase != api.PhaseImport {
			return batch, invalid("a model cannot be exported in the phase %s", phase)
		}
		size := 0
		for raw := range v.RawFrom(from) {
			size += len(raw.Value)
			if len(batch.Records) >= batchRecords || (size > batchBytes && len(batch.Records) > 0) {
				batch.Next = raw.Key()
				return batch, nil
			}
			switch raw.Kind {
			case migrations.Name(), modelLeases.Name(), models.Name():
				continue // the first two stay on this controller, and the third goes last
			case receipts.Name():
				continue // a client's record of an interrupted command is for one controller
			case blobs.Name():
				batch.Blobs = append(batch.Blobs, raw.ID)
			case sealedSecrets.Name():
				if raw.Value, err = recode(raw, m.controller.vault.Open); err != nil {
					return batch, err
				}
			}
			batch.Records = append(batch.Records, api.Record(raw))
		}

		// The model record goes last, because the target treats the model as absent until it has that record.
		doc, err := json.Marshal(models.Value(v, singleton))
		if err != nil {
			return batch, err
		}
		batch.Records = append(batch.Records, api.Record{Kind: models.Name(), ID: singleton, Value: doc})
		revision, err := v.LastRevision()
		batch.Revision = api.Revision(revision)
		return batch, err
	})
}

// importBatch writes a batch that Export returned on another controller.
func (c *Controller) importBatch(w *store.Writer, batch api.Batch) (err error) {
	w.AdvancePast(int64(batch.Revision))
	for _, record := range batch.Records {
		raw := store.Raw(record)
		if raw.Kind == sealedSecrets.Name() {
			if raw.Value, err = recode(raw, c.vault.Seal); err != nil {
				return err
			}
		}
		if err := w.PutRaw(raw); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}

// recode decrypts or encrypts a secret's content. A migration needs both, because each controller has its own key.
func recode(raw store.Raw, code func(name string, value []byte) ([]byte, error)) (json.RawMessage, error) {
	var value []byte
	err := json.Unmarshal(raw.Value, &value)
	if err == nil {
		value, err = code(raw.ID, value)
	}
	if err != nil {
		return nil, fmt.Errorf("secret %s: %w", raw.ID, err)
	}
	return json.Marshal(value)
}
