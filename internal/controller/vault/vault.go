// Package vault encrypts secrets with AES-256-GCM, under a key that is kept in a
// file of its own, so that the store and its backups hold nothing readable.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
)

const keySize = 32

// Vault seals and opens values. It reads the key at each use, so that nothing more
// is sealed under a key that has been lost, and a restored one works at once.
type Vault struct {
	// KeyFile is made when the first value is sealed.
	KeyFile string

	// InUse reports whether any sealed value is kept. If so, a missing key is not replaced.
	InUse func() (bool, error)

	creating sync.Mutex
}

// Seal encrypts a value. It can be opened only under the same name.
func (v *Vault) Seal(name string, value []byte) ([]byte, error) {
	if err := v.EnsureKey(); err != nil {
		return nil, fmt.Errorf("cannot make the key for secrets: %w", err)
	}
	aead, err := v.cipher()
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, value, []byte(name)), nil
}

// Open decrypts a value.
func (v *Vault) Open(name string, sealed []byte) ([]byte, error) {
	aead, err := v.cipher()
	if err != nil {
		return nil, err
	}
	value, err := aead.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return nil, fmt.Errorf("the controller's key %s is not the one that encrypted this secret; restore it from a backup", v.KeyFile)
	}
	return value, nil
}

func (v *Vault) cipher() (cipher.AEAD, error) {
	key, err := os.ReadFile(v.KeyFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the controller has secrets, but their key %s is missing; restore it from a backup", v.KeyFile)
	case err != nil:
		return nil, fmt.Errorf("cannot read the key for secrets: %w", err)
	case len(key) != keySize:
		return nil, fmt.Errorf("the controller's key %s is damaged; restore it from a backup", v.KeyFile)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// EnsureKey has the key on disk before anything that needs it can be.
func (v *Vault) EnsureKey() error {
	v.creating.Lock()
	defer v.creating.Unlock()
	if _, err := os.Lstat(v.KeyFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if inUse, err := v.InUse(); inUse || err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(v.KeyFile))
	if err != nil {
		return err
	}
	defer dir.Close()
	key := make([]byte, keySize)
	rand.Read(key)
	if err := renameio.WriteFile(v.KeyFile, key, 0o600, renameio.WithTempDir(dir.Name())); err != nil {
		return err
	}
	return dir.Sync()
}
