package logs

import (
	"os"
	"slices"
	"strings"
)

// Models returns the models that have a log.
func (s *Store) Models() (models []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if model, _, isLog := strings.Cut(entry.Name(), ".log"); isLog {
			models = append(models, model)
		}
	}
	return slices.Compact(models), err
}
