package graph

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/plenum-agents/plenum/engine"
)

// reportDepth is how far into a report the values are encoded one by one. It is
// bounded because a report may contain itself.
const reportDepth = 4

func writeJSON(w io.Writer, snap engine.Snapshot) error {
	snap = rewrite(snap, func(_ engine.Snapshot, _ string, m *engine.Status) {
		m.Report = encodeReport(m.Report, reportDepth)
	})
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(snap)
}

// encodeReport returns a report that is sure to encode. A value that would not is
// replaced by a note, which keeps the rest of the report and of the dump.
func encodeReport(report map[string]any, depth int) map[string]any {
	if report == nil {
		return nil
	}
	out := make(map[string]any, len(report))
	for key, value := range report {
		if section, ok := value.(map[string]any); ok && depth > 0 {
			out[key] = encodeReport(section, depth-1)
		} else {
			out[key] = encodeValue(value)
		}
	}
	return out
}

func encodeValue(value any) (encoded any) {
	defer func() {
		if p := recover(); p != nil {
			encoded = fmt.Sprintf("cannot encode %T: panic: %v", value, p)
		}
	}()
	if err, ok := value.(error); ok {
		return err.Error() // most errors would encode as {}
	}
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprintf("cannot encode %T: %v", value, err)
	}
	return json.RawMessage(data)
}
