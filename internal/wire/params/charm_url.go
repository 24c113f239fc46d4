package params

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/juju/names/v4"
)

// HubScheme starts the URL of a charm from a hub.
const HubScheme = "ch:"

// HubURL names a charm or a bundle on a hub, as [ch:][ARCHITECTURE/[SERIES/]]NAME[-REVISION].
type HubURL struct {
	Architecture, Series, Name string
	Revision                   *int
}

// Each hyphenated part of a name has a letter, so final digits are always a revision.
var hubURL = regexp.MustCompile(`^(?:ch:)?(?:([a-z0-9]+)/(?:([a-z0-9]+)/)?)?([a-z0-9-]+?)(?:-(\d{1,9}))?$`)

// ParseHubURL reads a name on a hub, or a whole URL.
func ParseHubURL(text string) (HubURL, error) {
	match := hubURL.FindStringSubmatch(text)
	switch {
	case strings.HasPrefix(text, "cs:"):
		return HubURL{}, fmt.Errorf("%q is on the charm store, which has closed: give its name on Charmhub", text)
	case match == nil || !names.IsValidApplication(match[3]):
		return HubURL{}, fmt.Errorf("%q is not a name on Charmhub: expected one such as postgresql", text)
	}
	u := HubURL{Architecture: match[1], Series: match[2], Name: match[3]}
	if revision, err := strconv.Atoi(match[4]); err == nil {
		u.Revision = &revision
	}
	return u, nil
}

// IsHubURL reports whether the URL of a model's charm is from a hub.
func IsHubURL(url string) bool { return strings.HasPrefix(url, HubScheme) }

// String leaves out the series. Clients add one when they deploy but not when they refresh, and mean the same charm.
func (u HubURL) String() string {
	text := u.Name
	if u.Architecture != "" {
		text = u.Architecture + "/" + text
	}
	if u.Revision != nil {
		text += "-" + strconv.Itoa(*u.Revision)
	}
	return HubScheme + text
}

// The sources of a CharmOrigin.
const (
	SourceLocal = "local"
	SourceHub   = "charm-hub"
)

// CharmOrigin says where a charm comes from, and what it is to run on.
type CharmOrigin struct {
	Source string `json:"source,omitempty"`
	Type   string `json:"type,omitempty"` // charm or bundle

	// The hub's ID for the charm, and the SHA-256 of the revision. Either both are set or neither is.
	ID   string `json:"id,omitempty"`
	Hash string `json:"hash,omitempty"`

	Revision *int   `json:"revision,omitempty"`
	Track    string `json:"track,omitempty"`
	Risk     string `json:"risk,omitempty"`
	Branch   string `json:"branch,omitempty"`

	Architecture string `json:"architecture,omitempty"`
	Base         Base   `json:"base"`

	InstanceKey string `json:"instance-key,omitempty"` // only for the hub's statistics, so it is never sent there
}

// Channel returns the origin's [TRACK/]RISK[/BRANCH], or "" if it has none.
func (o CharmOrigin) Channel() string { return strings.Trim(o.Track+"/"+o.Risk+"/"+o.Branch, "/") }

// WithChannel returns the origin with a full channel, TRACK/RISK[/BRANCH].
func (o CharmOrigin) WithChannel(full string) CharmOrigin {
	o.Track, o.Risk, _ = strings.Cut(full, "/")
	o.Risk, o.Branch, _ = strings.Cut(o.Risk, "/")
	return o
}
