package bugreport

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Open opens a bug report, an agent's directory, or one crash dump's directory.
func Open(path string) (fs.FS, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return os.DirFS(path), nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files, err := Unpack(data)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return files, nil
}

// Unpack returns the files of a bug report.
func Unpack(data []byte) (fs.FS, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errors.New("it is not a bug report, or has been cut short")
	}
	var version int
	_, _ = fmt.Sscanf(archive.Comment, formatText, &version) // a report that was zipped again has no comment
	if version > format {
		return nil, fmt.Errorf("the bug report has format %d, and this build reads format %d", version, format)
	}
	return archive, nil
}
