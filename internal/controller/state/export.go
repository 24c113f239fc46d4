package state

import (
	"encoding/json"
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// A batch ends once it has this much, which leaves room in one transaction.
const (
	batchRecords = 1000
	batchBytes   = 2 << 20
)

// Export returns a batch of a frozen model's records. Those of any kind move as they
// are, unless they are named here. TestExportKnowsEveryKind asks about each new kind.
func (m *Model) Export(from string) (api.Batch, error) {
	return Read(m, func(v View) (batch api.Batch, err error) {
		if phase := v.Migration().Phase; phase != api.PhaseImport {
			return batch, invalid("a model cannot be exported in the phase %s", phase)
		}
		size := 0
		for raw := range v.RawFrom(from) {
			if size += len(raw.Value); len(batch.Records) >= batchRecords || (size > batchBytes && len(batch.Records) > 0) {
				batch.Next = raw.Key()
				return batch, nil
			}
			switch raw.Kind {
			case migrations.Name(), modelLeases.Name(), models.Name():
				continue // the first two are this controller's own
			case blobs.Name():
				batch.Blobs = append(batch.Blobs, raw.ID)
			case sealedSecrets.Name():
				if raw.Value, err = recode(raw, m.controller.vault.Open); err != nil {
					return batch, err
				}
			}
			batch.Records = append(batch.Records, api.Record(raw))
		}

		// The model's own record goes last, since without it the others are not yet a model.
		doc, err := json.Marshal(models.Value(v, only))
		if err != nil {
			return batch, err
		}
		batch.Records = append(batch.Records, api.Record{Kind: models.Name(), ID: only, Value: doc})
		revision, err := v.LastRevision()
		batch.Revision = api.Revision(revision)
		return batch, err
	})
}

// importBatch is the other end of Export.
func (c *Controller) importBatch(w *store.Writer, batch api.Batch) (err error) {
	w.Follow(int64(batch.Revision))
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

// recode opens or seals the content of a secret, since each controller has its own key.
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
