package charm

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"
	"time"
)

// maxIndexSize bounds an archive's index, which is read into memory whole.
const maxIndexSize = 16 << 20

var errArchiveTooLarge = fmt.Errorf("the archive is larger than the limit of %d GiB", MaxArchiveSize>>30)

// ReadArchive validates a whole charm archive, down to the checksum of every
// file, and returns what the charm declares.
func ReadArchive(r io.ReaderAt, size int64) (*Charm, error) {
	t, err := archiveTree(r, size)
	if err != nil {
		return nil, err
	}
	c, err := readCharm(t)
	if err != nil {
		return nil, err
	}
	for _, name := range t.names() {
		if e := t[name]; e.mode.IsRegular() {
			// The zip reader stops at the declared size, which the tree has bounded.
			if err := e.copyTo(io.Discard); err != nil {
				return nil, fmt.Errorf("entry %q is damaged: %w", name, err)
			}
		}
	}
	return c, nil
}

func archiveTree(r io.ReaderAt, size int64) (tree, error) {
	if size > MaxArchiveSize {
		return nil, errArchiveTooLarge
	}
	index := &indexReader{r, maxIndexSize}
	archive, err := zip.NewReader(index, size)
	switch {
	case errors.Is(err, errTooManyEntries):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // tree.add reports that, with the entry's name
		return nil, fmt.Errorf("not a charm archive: %w", err)
	case len(archive.File) > maxEntries:
		return nil, errTooManyEntries
	}
	index.left = math.MaxInt64

	t := tree{}
	unclaimed := uint64(size)
	for _, f := range archive.File {
		// Entries that share their data would multiply the work of reading it.
		if f.CompressedSize64 > unclaimed {
			return nil, fmt.Errorf("entry %.200q is damaged: it overlaps another or the archive's end", f.Name)
		}
		unclaimed -= f.CompressedSize64
		name, e, err := archiveEntry(f)
		if err != nil {
			return nil, fmt.Errorf("entry %.200q is damaged: %w", name, err)
		}
		if err := t.add(name, e); err != nil {
			return nil, err
		}
	}
	for name := range t {
		if top, _, _ := strings.Cut(name, "/"); isDeployFile(top) {
			delete(t, name)
		}
	}
	return t, t.finish()
}

func archiveEntry(f *zip.File) (string, entry, error) {
	name := f.Name
	e := entry{mode: f.Mode(), size: int64(f.UncompressedSize64), open: f.Open}
	if madeOnWindows := f.CreatorVersion>>8 == 0; madeOnWindows {
		name = strings.ReplaceAll(name, `\`, "/")
		if strings.HasSuffix(name, "/") {
			e.mode = modeDir
		}
	}
	if e.mode.Type() != fs.ModeSymlink {
		return name, e, nil
	}
	target, err := e.head(maxPathSize + 1)
	e.target = string(target)
	return name, e, err
}

// indexReader fails once more than left bytes have been read, which limits the size of an archive's index.
type indexReader struct {
	r    io.ReaderAt
	left int64
}

func (r *indexReader) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, errTooManyEntries
	}
	return r.r.ReadAt(p, offset)
}

// writeArchive writes bytes that depend only on the names, modes and content in t.
func writeArchive(ctx context.Context, t tree, w io.Writer) error {
	archive := zip.NewWriter(&archiveWriter{ctx, w, MaxArchiveSize})
	for _, name := range t.names() {
		if err := writeEntry(archive, name, t[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return archive.Close()
}

func writeEntry(archive *zip.Writer, name string, e entry) error {
	header := &zip.FileHeader{Name: name, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(e.mode)
	if e.mode == modeDir {
		header.Name += "/"
	} else {
		header.Method = zip.Deflate
	}
	w, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	if e.mode.IsRegular() {
		return e.copyTo(w)
	}
	_, err = io.WriteString(w, e.target)
	return err
}

// archiveWriter fails once ctx is done or the archive has grown too large.
type archiveWriter struct {
	ctx  context.Context
	w    io.Writer
	left int64
}

func (w *archiveWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.left -= int64(len(p))
	if w.left < 0 {
		return 0, errArchiveTooLarge
	}
	return w.w.Write(p)
}
