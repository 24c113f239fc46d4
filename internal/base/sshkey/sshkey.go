// Package sshkey reads SSH public keys in the format of an authorized_keys file.
package sshkey

import (
	"errors"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"
)

const (
	// Setting is the model setting that has a model's keys, one on each line. As in Juju it may hold any text, because
	// clients send something for it even if they have no key. A line that is not a key reaches no machine.
	Setting = "authorized-keys"

	// ClientComment is the comment of a client's own key.
	ClientComment = "juju-client-key"
)

// Key is one line of an authorized_keys file.
type Key struct {
	Public  ssh.PublicKey
	Options []string // such as from="10.0.0.0/8"
	Comment string
}

// Lines returns the lines of a text that are neither blank nor comments.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// CheckNotPrivate refuses a text that has a private key.
func CheckNotPrivate(text string) error {
	if strings.Contains(text, "PRIVATE KEY-----") {
		return errors.New("it is a private key: give the public key, from the file that ends in .pub")
	}
	return nil
}

// Parse reads a text that has exactly one key. The error never quotes the text, which may be a private key.
func Parse(text string) (Key, error) {
	if err := CheckNotPrivate(text); err != nil {
		return Key{}, err
	}
	lines := Lines(text)
	switch {
	case len(lines) > 1:
		return Key{}, errors.New("it has more than one line: give each key separately")
	case strings.ContainsFunc(strings.Join(lines, ""), func(r rune) bool { return r != '\t' && unicode.IsControl(r) }):
		return Key{}, errors.New("it has a control character")
	}
	public, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(strings.Join(lines, "")))
	if err != nil {
		return Key{}, errors.New(`expected the text of a public key, such as "ssh-ed25519 AAAA... me@host"`)
	}
	return Key{Public: public, Options: options, Comment: comment}, nil
}

// String returns the key as a line, without a newline.
func (k Key) String() string {
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.Public)))
	return strings.TrimSpace(strings.Join(k.Options, ",") + " " + public + " " + k.Comment)
}

// Fingerprint returns the fingerprint that Juju's clients use: MD5, in hex with colons.
func (k Key) Fingerprint() string { return ssh.FingerprintLegacyMD5(k.Public) }

// Same reports whether two lines are for the same key, whatever their options and comments.
func (k Key) Same(other Key) bool {
	return ssh.FingerprintSHA256(k.Public) == ssh.FingerprintSHA256(other.Public)
}

// Matches reports whether id is the key's comment, its text, or one of its fingerprints.
func (k Key) Matches(id string) bool {
	if other, err := Parse(id); err == nil {
		return k.Same(other)
	}
	return id != "" &&
		(id == k.Comment || strings.TrimPrefix(id, "MD5:") == k.Fingerprint() || id == ssh.FingerprintSHA256(k.Public))
}
