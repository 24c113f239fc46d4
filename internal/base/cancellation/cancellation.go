// Package cancellation tells a clean stop from a stop that also failed.
package cancellation

import (
	"context"
	"errors"
	"slices"
)

// Only reports whether err is a cancellation and nothing more: context.Canceled or one of
// the errors in also, wrapped or not, with no other error joined to it. errors.Is would
// accept errors.Join(ctx.Err(), flushErr) too, and so lose flushErr.
func Only(err error, also ...error) bool {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case interface{ Unwrap() []error }:
		if joined := err.Unwrap(); len(joined) > 0 {
			return !slices.ContainsFunc(joined, func(part error) bool { return !Only(part, also...) })
		}
	case interface{ Unwrap() error }:
		if wrapped := err.Unwrap(); wrapped != nil {
			return Only(wrapped, also...)
		}
	}
	is := func(target error) bool { return errors.Is(err, target) }
	return is(context.Canceled) || slices.ContainsFunc(also, is)
}
