package files

import (
	"errors"
	"fmt"
)

var errNotDurable = fmt.Errorf("a file cannot be replaced durably on Windows: %w", errors.ErrUnsupported)

// WritePrivate is not supported on Windows.
func WritePrivate(string, []byte) error { return errNotDurable }

// SyncDir is not supported on Windows.
func SyncDir(string) error { return errNotDurable }
