package binaries

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// ModelVersion stands for the version that the connection's model runs.
const ModelVersion = "model"

// ErrCorrupt means that a download does not have the checksum that the controller recorded.
var ErrCorrupt = errors.New("the download is corrupt")

// Client is a connection to a model, as the user or an agent. An *rpc.Client is one.
type Client interface {
	HTTP(ctx context.Context, method, path string, header http.Header, body io.Reader) (io.ReadCloser, error)
}

// Describe returns the set that the controller has for a version and an architecture.
func Describe(ctx context.Context, c Client, version, arch string) (set Set, err error) {
	body, err := c.HTTP(ctx, http.MethodGet, path(version, arch), nil, nil)
	if err != nil {
		return set, err
	}
	defer body.Close()
	return set, json.NewDecoder(body).Decode(&set)
}

// Download puts a set's programs in dir. Each appears only once it is whole and verified.
func Download(ctx context.Context, c Client, set Set, dir string) error {
	return set.Write(dir, func(program string) (io.ReadCloser, error) {
		return c.HTTP(ctx, http.MethodGet, set.Path()+"/"+program, nil, nil)
	})
}

// Path returns where, below a model's URL, the controller serves the set.
func (s Set) Path() string { return path(s.Version, s.Arch) }

func path(version, arch string) string {
	return "/binaries/" + url.PathEscape(version) + "/" + url.PathEscape(arch)
}

// Write is like [Download], but reads each program from open.
func (s Set) Write(dir string, open func(program string) (io.ReadCloser, error)) error {
	for _, program := range Programs {
		content, err := open(program)
		if err == nil {
			err = errors.Join(s.Files[program].write(filepath.Join(dir, program), content), content.Close())
		}
		if err != nil {
			return fmt.Errorf("cannot fetch %s %s: %w", program, s.Version, err)
		}
	}
	return nil
}

func (f File) write(path string, content io.Reader) error {
	if err := files.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return files.Write(path, 0o755, func(file *os.File) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(file, hash), io.LimitReader(content, f.Size+1)); err != nil {
			return err
		}
		if sum := hex.EncodeToString(hash.Sum(nil)); sum != f.SHA256 {
			return fmt.Errorf("%w: its SHA-256 is %.12s, not %.12s", ErrCorrupt, sum, f.SHA256)
		}
		return nil
	})
}
