package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

var errNotAtomic = fmt.Errorf("a file cannot be replaced atomically on Windows: %w", errors.ErrUnsupported)

// Write is not supported on Windows.
func Write(string, fs.FileMode, func(*os.File) error) error { return errNotAtomic }

// ScratchSymlink is not supported on Windows.
func ScratchSymlink(string, string) error { return errNotAtomic }
