package charmhub

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// Latest is the track that the hub leaves out when it names a channel. It need not be a charm's default track.
	Latest = "latest"
	// Stable is the risk of a channel that names none.
	Stable = "stable"
)

// Risks lists the risks, from the most stable.
var Risks = []string{Stable, "candidate", "beta", "edge"}

// Channel is a stream of a charm's releases. The zero value means that none was chosen.
type Channel struct {
	Track  string // empty for the publisher's default track
	Risk   string
	Branch string
}

var channelWord = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._+-]*$`)

// ParseChannel reads [TRACK/]RISK[/BRANCH], or a lone track, which means its stable risk. "" is the zero Channel.
func ParseChannel(text string) (Channel, error) {
	if text == "" {
		return Channel{}, nil
	}
	words := strings.Split(text, "/")
	var c Channel
	switch isRisk := slices.Contains(Risks, words[0]); {
	case len(words) == 1 && isRisk:
		c = Channel{Risk: text}
	case len(words) == 1:
		c = Channel{Track: text, Risk: Stable}
	case len(words) == 2 && isRisk:
		c = Channel{Risk: words[0], Branch: words[1]}
	case len(words) == 2:
		c = Channel{Track: words[0], Risk: words[1]}
	case len(words) == 3:
		c = Channel{Track: words[0], Risk: words[1], Branch: words[2]}
	}
	isBad := func(word string) bool { return !channelWord.MatchString(word) }
	if !slices.Contains(Risks, c.Risk) || slices.ContainsFunc(words, isBad) {
		return Channel{}, fmt.Errorf("invalid channel %q: expected [TRACK/]RISK[/BRANCH], where RISK is one of %s",
			text, strings.Join(Risks, ", "))
	}
	return c, nil
}

// String returns the channel as ParseChannel reads it.
func (c Channel) String() string {
	words := slices.DeleteFunc([]string{c.Track, c.Risk, c.Branch}, func(s string) bool { return s == "" })
	return strings.Join(words, "/")
}

// IsZero reports whether no channel was chosen.
func (c Channel) IsZero() bool { return c == Channel{} }

// Full fills in the track "latest" and the risk "stable". Do not use it on a channel that is yet to be resolved,
// in which an empty track means the publisher's default.
func (c Channel) Full() Channel {
	return Channel{cmp.Or(c.Track, Latest), cmp.Or(c.Risk, Stable), c.Branch}
}

// MarshalText implements [encoding.TextMarshaler].
func (c Channel) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Channel) UnmarshalText(text []byte) (err error) {
	*c, err = ParseChannel(string(text))
	return err
}
