package charmhub

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	// ErrNotFound means that the hub answered, and has no such name, release, revision, resource or library.
	ErrNotFound = errors.New("not found")
	// ErrUnreachable means that the hub did not answer.
	ErrUnreachable = errors.New("cannot reach the hub")
)

// The error codes that the client or the offline hub acts on.
const (
	codeNoName      = "name-not-found"
	codeNoID        = "id-not-found"
	codeNoCharm     = "resource-not-found" // in spite of its name
	codeNoRevision  = "revision-not-found"
	codeNoResource  = "charm-resource-not-found"
	codeInvalidBase = "invalid-charm-base"
	codeOldBadBase  = "invalid-charm-platform"
	codeBadArgument = "bad-argument"
	codeOffline     = "offline-hub-error"
)

// hubError is a refusal, as the hub words it.
type hubError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Extra   struct {
		DefaultBases []Base  `json:"default-bases,omitempty"`
		Releases     []offer `json:"releases,omitempty"`
	} `json:"extra,omitzero"`
}

func (e *hubError) Error() string {
	if e.Code == codeOffline {
		return e.Message
	}
	return fmt.Sprintf("the hub said %q (%s)", e.Message, e.Code)
}

func (e *hubError) Is(target error) bool {
	return target == ErrNotFound && strings.HasSuffix(e.Code, "not-found")
}

func (e *hubError) isBadBase() bool { return e.Code == codeInvalidBase || e.Code == codeOldBadBase }

type notFoundError string

func (e notFoundError) Error() string      { return string(e) }
func (notFoundError) Is(target error) bool { return target == ErrNotFound }

func notFoundf(format string, args ...any) error { return notFoundError(fmt.Sprintf(format, args...)) }

// unknownName returns the error for a name that the hub lacks.
func (c *Client) unknownName(name string) error {
	if IsDirectory(c.cfg.Location) {
		return notFoundf(`charm or bundle %[1]q not found in the offline hub %[2]s: run "plenum download %[1]s" `+
			"in that directory, or put your own build there as %[1]s.charm", name, c)
	}
	return notFoundf("charm or bundle %q not found on %s", name, c)
}

// explain turns the hub's refusal of a query into an error that says what the hub has instead.
func (c *Client) explain(q Query, e *hubError) error {
	channel := q.Channel.String()
	if q.Channel.Track == "" {
		channel += " of its default track"
	}
	switch {
	case slices.Contains([]string{codeNoName, codeNoID, codeNoCharm, "not-found"}, e.Code):
		return c.unknownName(q.Name)
	case e.Code == codeNoRevision && q.Revision != nil:
		return notFoundf("%q has no revision %d on %s", q.Name, *q.Revision, c)
	case e.Code == codeNoRevision:
		return notFoundf("%q has no release in channel %s for %s%s",
			q.Name, channel, q.Base, listOffers(e.Extra.Releases))
	case e.isBadBase() && len(e.Extra.DefaultBases) > 0:
		return notFoundf("%q has no release in channel %s for %s; it has one for %s",
			q.Name, channel, q.Base, listBases(e.Extra.DefaultBases))
	}
	return fmt.Errorf("cannot resolve %q: %w", q.Name, e)
}

func listOffers(offers []offer) string {
	var channels []string
	bases := map[string][]Base{}
	for _, o := range offers {
		if channel, err := ParseChannel(o.Channel); err == nil {
			o.Channel = channel.Full().String()
		}
		if bases[o.Channel] == nil {
			channels = append(channels, o.Channel)
		}
		bases[o.Channel] = append(bases[o.Channel], o.Base)
	}
	if len(channels) == 0 {
		return ""
	}
	for i, channel := range channels {
		channels[i] = fmt.Sprintf("%s (%s)", channel, listBases(bases[channel]))
	}
	return "; it has " + strings.Join(channels, ", ")
}
