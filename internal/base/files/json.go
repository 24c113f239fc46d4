package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
)

// WriteJSON is [WritePrivate] for a value.
func WriteJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WritePrivate(path, data)
}

// ReadJSON reads what WriteJSON wrote. It sets found to false if the file is absent. The error is [ErrDamaged] if the
// file is empty, or is not the JSON of a T.
func ReadJSON[T any](path string) (value T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	} else if err != nil {
		return value, false, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		var zero T
		return zero, false, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	}
	return value, true, nil
}

// WriteScratch replaces a private scratch file with the JSON of a value.
func WriteScratch[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// ReadScratch reads what WriteScratch wrote. If the file is damaged, ReadScratch logs a warning, deletes the file and
// reports it as absent.
func ReadScratch[T any](path string, logger *slog.Logger) (value T, found bool, err error) {
	value, found, err = ReadJSON[T](path)
	// JSON of another shape is not the work of a power cut. A newer build may have written it.
	if _, torn := errors.AsType[*json.SyntaxError](err); !torn {
		return value, found, err
	}
	logger.Warn(fmt.Sprintf("%v; carrying on without it", err))
	return value, false, Remove(path)
}
