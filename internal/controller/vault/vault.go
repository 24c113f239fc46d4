// Package vault encrypts secrets with AES-256-GCM. The key is in a file of its own, so the store alone does not
// reveal a secret's content.
//
// A backup includes the key file. Anyone who can read a backup can therefore read every secret in it.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/plenum-agents/plenum/internal/base/files"
)

const keySize = 32

// Vault encrypts and decrypts values. It reads the key file at each use, so nothing more is encrypted under a
// key that has been lost, and a restored key works immediately.
type Vault struct {
	// KeyFile is created when the first value is encrypted.
	KeyFile string

	// InUse reports whether any encrypted value is stored. If so, a missing key is not replaced.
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
		return nil, fmt.Errorf("the controller's key %s is not the one that encrypted this secret; "+
			"restore it from a backup", v.KeyFile)
	}
	return value, nil
}

// CheckKey returns an error if there is a key file that cannot be used.
func (v *Vault) CheckKey() error {
	if _, err := os.Lstat(v.KeyFile); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := v.cipher()
	return err
}

func (v *Vault) cipher() (cipher.AEAD, error) {
	key, err := os.ReadFile(v.KeyFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the controller has secrets, but their key %s is missing; restore it from a backup",
			v.KeyFile)
	case err != nil:
		return nil, fmt.Errorf("cannot read the key for secrets: %w", err)
	case len(key) != keySize, bytes.HasSuffix(key, make([]byte, keySize/2)): // or it would seal with a guessable key
		return nil, fmt.Errorf("the controller's key %s is damaged; restore it from a backup", v.KeyFile)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// EnsureKey creates the key file and syncs it to disk, unless the file exists or InUse reports true.
func (v *Vault) EnsureKey() error {
	v.creating.Lock()
	defer v.creating.Unlock()
	if _, err := os.Lstat(v.KeyFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if inUse, err := v.InUse(); inUse || err != nil {
		return err
	}
	key := make([]byte, keySize)
	rand.Read(key)
	return files.WritePrivate(v.KeyFile, key)
}
