package home

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/plenum-agents/plenum/internal/base/sshkey"
)

// keyBits is less than Juju's 4096, which take a second or more to generate: several times the rest of a bootstrap.
const keyBits = 2048

// placeholder is what release 0.1.0 wrote in place of the public key.
const placeholder = "# python-libjuju reads this file to add a model. Plenum installs no keys.\n"

// PrivateKey returns the path of the client's SSH key, with which python-libjuju logs in to machines.
func (h Home) PrivateKey() string { return h.path("ssh", "juju_id_rsa") }

func (h Home) publicKey() string { return h.PrivateKey() + ".pub" }

// keyMark has a copy of the public key if Plenum made the key. Any other key is never deleted.
func (h Home) keyMark() string { return h.path("ssh", "made-by-plenum") }

// ClientKey returns the client's public key, as a line of an authorized_keys file. It makes whatever is missing.
func (h Home) ClientKey() (line string, err error) {
	if key, ok := h.storedKey(); ok {
		return key.String(), nil
	}
	err = h.update(func(*files) error {
		key, ok := h.storedKey() // another command may have held the lock
		if !ok {
			if key, err = h.makeKey(); err != nil {
				return err
			}
		}
		line = key.String()
		return nil
	})
	return line, err
}

// AddClientKey makes the client's key the one key of a new model, unless its settings say which keys it has.
func (h Home) AddClientKey(settings map[string]string) error {
	key, err := h.ClientKey()
	if _, given := settings[sshkey.Setting]; !given {
		settings[sshkey.Setting] = key
	}
	return err
}

// storedKey returns the public key, unless it is missing, or is left from a key of Plenum's that has been deleted.
func (h Home) storedKey() (sshkey.Key, bool) {
	text, _ := os.ReadFile(h.publicKey())
	key, err := sshkey.Parse(string(text))
	if err != nil {
		return key, false
	}
	_, err = os.Lstat(h.PrivateKey())
	return key, err == nil || !h.madeKey(key.Public)
}

// makeKey writes the public key, after making the private key if there is none.
func (h Home) makeKey() (sshkey.Key, error) {
	public, err := PublicKeyOf(h.PrivateKey())
	if errors.Is(err, fs.ErrNotExist) {
		public, err = h.makePrivateKey()
	}
	if err != nil {
		return sshkey.Key{}, fmt.Errorf("cannot use the client's SSH key: %w; "+
			"to have a new key made, move %s away", err, h.PrivateKey())
	}
	key := sshkey.Key{Public: public, Comment: sshkey.ClientComment}
	return key, writeFile(h.publicKey(), []byte(key.String()+"\n"))
}

func (h Home) makePrivateKey() (ssh.PublicKey, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return nil, err
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return nil, err
	}
	// An old public key goes first, so that it is never found beside the new private key.
	if err := removeFile(h.publicKey()); err != nil {
		return nil, err
	}
	if err := writeFile(h.keyMark(), ssh.MarshalAuthorizedKey(public)); err != nil {
		return nil, err
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)}
	return public, writeFile(h.PrivateKey(), pem.EncodeToMemory(block))
}

func (h Home) madeKey(public ssh.PublicKey) bool {
	mark, _ := os.ReadFile(h.keyMark())
	return string(mark) == string(ssh.MarshalAuthorizedKey(public))
}

// removeKey deletes the client's key if Plenum made it. The mark goes last, so that a second run can finish.
func (h Home) removeKey() error {
	var paths []string
	if public, err := PublicKeyOf(h.PrivateKey()); err == nil && h.madeKey(public) {
		paths = append(paths, h.PrivateKey())
	}
	text, _ := os.ReadFile(h.publicKey())
	if key, err := sshkey.Parse(string(text)); string(text) == placeholder || (err == nil && h.madeKey(key.Public)) {
		paths = append(paths, h.publicKey())
	}
	for _, path := range append(paths, h.keyMark()) {
		if err := removeFile(path); err != nil {
			return err
		}
	}
	_ = syscall.Rmdir(h.path("ssh")) // fails unless the directory is empty
	return nil
}

// PublicKeyOf returns the public half of the SSH key in a file. A key in OpenSSH's format needs no passphrase for that.
func PublicKeyOf(path string) (ssh.PublicKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return locked.PublicKey, nil
	} else if err != nil {
		return nil, err
	}
	return signer.PublicKey(), nil
}
