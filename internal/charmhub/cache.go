package charmhub

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// cacheLife is how long the cache keeps a file that is not used.
const cacheLife = 30 * 24 * time.Hour

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Download returns the path of a checked copy of a file, which the caller must not change. It uses the network only
// if the cache has no such copy. It calls progress, unless that is nil, as the bytes arrive.
func (c *Client) Download(ctx context.Context, f File, progress func(done, total int64)) (string, error) {
	if !sha256Pattern.MatchString(f.SHA256) {
		return "", fmt.Errorf("the hub gave %q as the file's SHA-256, so it cannot be checked", f.SHA256)
	}
	path, ok := c.cache.find(f.SHA256)
	if ok {
		return path, nil
	}
	err := c.fetch(ctx, f.URL, http.Header{}, nil, func(body io.Reader) error {
		return c.cache.write(path, func(w io.Writer) error {
			if progress != nil {
				w = &progressWriter{w: w, total: f.Size, report: progress}
			}
			got, err := measure(io.TeeReader(io.LimitReader(body, f.Size+1), w))
			if err != nil {
				return err
			}
			return f.check(got)
		})
	})
	if err != nil {
		return "", err
	}
	return path, nil
}

// check compares what arrived with what the hub promised.
func (f File) check(got File) error {
	const damaged = "the download is damaged, and was discarded: "
	switch {
	case got.Size > f.Size:
		return fmt.Errorf(damaged+"it has more than the expected %d bytes", f.Size)
	case got.Size < f.Size:
		return fmt.Errorf(damaged+"it has %d bytes instead of %d", got.Size, f.Size)
	case got.SHA256 != f.SHA256:
		return fmt.Errorf(damaged+"its SHA-256 is %s instead of %s", got.SHA256, f.SHA256)
	case f.SHA384 != "" && got.SHA384 != f.SHA384:
		return fmt.Errorf(damaged+"its SHA-384 is %s instead of %s", got.SHA384, f.SHA384)
	}
	return nil
}

// measure returns the size and hashes of r's content.
func measure(r io.Reader) (File, error) {
	short, long := sha256.New(), sha512.New384()
	size, err := io.Copy(io.MultiWriter(short, long), r)
	return File{Size: size, SHA256: hex.EncodeToString(short.Sum(nil)), SHA384: hex.EncodeToString(long.Sum(nil))}, err
}

func measureFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	return measure(f)
}

func hashText(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

type progressWriter struct {
	w           io.Writer
	done, total int64
	report      func(done, total int64)
}

func (p *progressWriter) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	p.done += int64(n)
	p.report(p.done, p.total)
	return n, err
}

// cache is a directory. It has downloads under their SHA-256, and the hub's answers under the hash of a key.
type cache string

func (c cache) path(name string) string { return filepath.Join(string(c), name) }

// touch marks a file as used. If that fails, the file is only fetched again sooner.
func (cache) touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// write adds a file, and deletes those that have long been unused.
func (c cache) write(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return fmt.Errorf("cannot make the cache of downloads: %w", err)
	}
	entries, _ := os.ReadDir(string(c)) // pruning can wait for the next write
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.Remove(c.path(entry.Name()))
		}
	}
	return files.Write(path, 0o600, func(f *os.File) error { return fill(f) })
}

// remember saves an answer for a time when the hub cannot be reached. A failure costs only that convenience.
func remember[T any](c cache, key string, answer T) {
	if os.MkdirAll(string(c), 0o700) == nil {
		_ = files.WriteScratch(c.path(hashText(key)+".json"), answer)
	}
}

func recall[T any](c cache, key string) (T, bool) {
	path := c.path(hashText(key) + ".json")
	answer, found, err := files.ReadScratch[T](path, slog.New(slog.DiscardHandler))
	c.touch(path)
	return answer, found && err == nil
}

// add keeps what fill writes, and returns its path.
func (c cache) add(fill func(io.Writer) error) (string, error) {
	temp, err := os.CreateTemp("", "plenum-charm-")
	if err != nil {
		return "", err
	}
	defer temp.Close()
	if err := os.Remove(temp.Name()); err != nil { // so that nothing is left, however this process ends
		return "", err
	}
	hash := sha256.New()
	if err := fill(io.MultiWriter(temp, hash)); err != nil {
		return "", err
	}
	path, ok := c.find(hex.EncodeToString(hash.Sum(nil)))
	if ok {
		return path, nil
	}
	return path, c.write(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(temp, 0, math.MaxInt64))
		return err
	})
}

// find returns the path for a SHA-256, and whether an undamaged file is there.
func (c cache) find(sha256 string) (string, bool) {
	path := c.path(sha256)
	got, err := measureFile(path)
	c.touch(path)
	return path, err == nil && got.SHA256 == sha256
}
