package uniter

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"

	"github.com/plenum-agents/plenum/agent/api"
)

// seal encrypts a commit for the journal. It encrypts all of the commit, because a charm may also put a secret's value
// in relation data, in its state or in an action's output.
func (u *uniter) seal(c api.Commit) ([]byte, error) {
	aead, err := u.journalCipher()
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plain, nil), nil
}

// unseal decrypts what seal returned. It fails if the data is damaged, or the agent's password has changed.
func (u *uniter) unseal(sealed []byte) (c api.Commit, err error) {
	aead, err := u.journalCipher()
	if err != nil {
		return c, err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return c, err
	}
	err = json.Unmarshal(plain, &c)
	return c, err
}

// journalCipher derives its key from the agent's password. Whoever has that password can ask the controller for the
// unit's secrets anyway. The password also survives a migration and a restore, which a key from the controller may not.
func (u *uniter) journalCipher() (cipher.AEAD, error) {
	const keySize = 32
	saved := u.Agent.Config()
	password := cmp.Or(saved.Password, saved.OldPassword)
	key, err := hkdf.Key(sha256.New, []byte(password), nil, "plenum uniter journal", keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
