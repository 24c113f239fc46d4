package state

import (
	"slices"
	"strconv"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// splitTrust separates the "trust" option from a change to an application's options. It returns the rest of the
// change, and whether the application is then trusted. If the charm has its own option of that name, clients
// expect the charm's option to win.
func splitTrust(
	options charm.Config, set map[string]string, reset []string, was bool,
) (_ map[string]string, _ []string, trusted bool, err error) {
	if _, hidden := options[params.Trust]; hidden {
		return set, reset, was, nil
	}
	trusted = was && !slices.Contains(reset, params.Trust)
	if text, given := set[params.Trust]; given {
		if trusted, err = strconv.ParseBool(text); err != nil {
			err = invalid("invalid %s %q: expected true or false", params.Trust, text)
		}
	}
	return overlay(set, nil, []string{params.Trust}), without(slices.Clone(reset), params.Trust), trusted, err
}

func (app applicationDoc) trustOption() map[string]params.Option {
	option := params.Option{
		Type: charm.TypeBoolean, Description: "Whether the operator trusts the application.",
		Source: "default", Value: app.Trusted, Default: false,
	}
	if app.Trusted {
		option.Source = "user"
	}
	return map[string]params.Option{params.Trust: option}
}
