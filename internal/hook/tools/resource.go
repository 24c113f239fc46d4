package tools

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/hook"
)

func (c *Context) resourceGet(ctx context.Context, call *hook.Call) error {
	args, err := call.Parse("NAME")
	if err != nil {
		return err
	}
	name := args[0]
	resource, declared := c.cfg.Unit.Resources[name]
	switch {
	case !declared:
		return fmt.Errorf("resource %q not found: the charm does not declare it", name)
	case resource.SHA256 == "":
		return fmt.Errorf(`resource %q not found: no file has been uploaded; `+
			`use "plenum attach-resource %s %s=FILE"`, name, c.cfg.Unit.Application, name)
	}

	// The copy is checked each time, since the charm may have changed or moved it.
	path := filepath.Join(c.cfg.ResourceDir, name, resource.Filename)
	if checkFile(path, resource.SHA256) != nil {
		if err := c.download(ctx, path, resource.SHA256); err != nil {
			return fmt.Errorf("cannot download resource %q: %w", name, err)
		}
	}
	return call.PrintBare(path) // charmhelpers does not strip a newline
}

func checkFile(path, sum string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return checkSum(file, sum)
}

func checkSum(content io.Reader, want string) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("its SHA-256 is %s, and should be %s", got, want)
	}
	return nil
}

// download replaces the file at path atomically, once the new content has been verified.
func (c *Context) download(ctx context.Context, path, sum string) error {
	content, err := c.cfg.API.OpenBlob(ctx, sum)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return files.Write(path, 0o644, func(file *os.File) error { return checkSum(io.TeeReader(content, file), sum) })
}
