package cancellation_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/cancellation"
)

func TestOnly(t *testing.T) {
	wrapped, flush := fmt.Errorf("cannot read: %w", context.Canceled), errors.New("cannot flush")
	for _, test := range []struct {
		err  error
		want bool
	}{
		{nil, false},
		{context.Canceled, true},
		{wrapped, true},
		{errors.Join(wrapped, context.Canceled), true},
		{errors.Join(wrapped, io.EOF), true},
		{context.DeadlineExceeded, false},
		{errors.Join(context.Canceled, flush), false},
		{fmt.Errorf("cannot stop: %w", errors.Join(flush, wrapped)), false},
		{fmt.Errorf("%w, and %w", context.Canceled, flush), false},
	} {
		if got := cancellation.Only(test.err, io.EOF); got != test.want {
			t.Errorf("Only(%q) is %v", test.err, got)
		}
	}
}
