// Package secret has what the client, the hook tools and the controller agree on
// about secrets: their names, their rotation and the form of their content.
//
// No error from this package quotes a value.
package secret

import (
	"crypto/rand"
	"encoding/base32"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
)

const (
	idLength = 20
	scheme   = "secret:"

	maxLabel       = 256
	maxDescription = 4096
)

var uriPattern = regexp.MustCompile(`^(?:secret:(?://([0-9a-f-]{36})/)?)?([0-9a-z]{20})$`)

// NewID returns a random ID of the only form that Juju's Go client can parse: 12 bytes in lower-case base32hex.
func NewID() string {
	var id [12]byte
	rand.Read(id[:])
	return strings.ToLower(base32.HexEncoding.EncodeToString(id[:])[:idLength])
}

var jujuID = regexp.MustCompile(`[0-9a-v]{19}[0g]$`)

// ParsesInJuju reports whether Juju's Go client can parse the ID in a URI. That is rarely so for an ID from release
// 0.1.0, which chose from other characters.
func ParsesInJuju(uri string) bool { return jujuID.MatchString(uri) }

// URI returns the name that charms and operators know a secret by.
func URI(id string) string { return scheme + id }

// FullURI returns a name for a secret that also holds in other models. Without a model, it is the same as URI.
func FullURI(modelUUID, id string) string {
	if modelUUID == "" {
		return URI(id)
	}
	return scheme + "//" + modelUUID + "/" + id
}

// IsURI reports whether text is meant as a URI, and not as a name.
func IsURI(text string) bool { return strings.HasPrefix(text, scheme) }

// SplitURI returns the parts of "secret://MODEL-UUID/ID". The model is empty for "secret:ID" or a bare ID.
func SplitURI(uri string) (modelUUID, id string, err error) {
	match := uriPattern.FindStringSubmatch(uri)
	if match == nil {
		return "", "", errors.New(`secret URI not valid: expected "secret:" and 20 lower-case letters and digits`)
	}
	return match[1], match[2], nil
}

// ParseURI returns the ID in a URI, which must not name a model other than the given one.
func ParseURI(uri, modelUUID string) (string, error) {
	model, id, err := SplitURI(uri)
	if model != "" && model != modelUUID {
		return "", fmt.Errorf("secret %q not found: it belongs to another model", id)
	}
	return id, err
}

// NextRotation returns when content that was created at from should be replaced, or the zero time if the policy never
// replaces it.
func NextRotation(policy string, from time.Time) (time.Time, error) {
	switch policy {
	case "", "never":
		return time.Time{}, nil
	case "hourly":
		return from.Add(time.Hour), nil
	case "daily":
		return from.AddDate(0, 0, 1), nil
	case "weekly":
		return from.AddDate(0, 0, 7), nil
	case "monthly":
		return from.AddDate(0, 1, 0), nil
	case "quarterly":
		return from.AddDate(0, 3, 0), nil
	case "yearly":
		return from.AddDate(1, 0, 0), nil
	}
	return time.Time{}, fmt.Errorf("rotate policy %q not valid: "+
		"expected never, hourly, daily, weekly, monthly, quarterly or yearly", policy)
}

// CheckInfo validates a secret's label, description and rotation policy.
func CheckInfo(info api.SecretInfo) error {
	switch {
	case len(info.Label) > maxLabel || strings.Contains(info.Label, "\x00"): // the label goes into a hook's environment
		return fmt.Errorf("a secret's label must be text of at most %d bytes", maxLabel)
	case len(info.Description) > maxDescription:
		return fmt.Errorf("a secret's description is limited to %d bytes", maxDescription)
	}
	_, err := NextRotation(info.Rotation, time.Time{})
	return err
}
