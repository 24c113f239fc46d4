package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
)

// A series is a private scratch file for a value that is replaced and cleared very often. Each version of the value is
// a line of JSON, and the last whole line counts. Unlike WriteScratch, this creates no file for each version, which
// costs a file system many times more than the write.

// AppendToSeries adds a version of the value. If its writer dies meanwhile, the version before still counts.
func AppendToSeries[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, data...)) // the newline ends whatever a failed write has left
	return errors.Join(err, file.Close())
}

// ReadSeries returns the latest version of the value. It logs a warning for each damaged line that it skips.
func ReadSeries[T any](path string, logger *slog.Logger) (value T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	} else if err != nil {
		return value, false, fmt.Errorf("cannot read %s: %w", path, err)
	}
	for _, line := range slices.Backward(bytes.FieldsFunc(data, func(r rune) bool { return r == '\n' })) {
		if !json.Valid(line) {
			logger.Warn(fmt.Sprintf("a line of %s is %v; carrying on without it", path, ErrDamaged))
			continue
		}
		// JSON of another shape is not the work of a power cut. A newer build may have written it.
		if err := json.Unmarshal(line, &value); err != nil {
			return value, false, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
		}
		return value, true, nil
	}
	return value, false, nil
}

// ClearSeries forgets every version of the value. It leaves the file empty.
func ClearSeries(path string) error {
	// Unlike os.Truncate, this closes the file while it is empty. Otherwise ext4 would flush the next version to disk.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
