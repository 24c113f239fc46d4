package client

import (
	"context"
	"errors"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// SelectStatus returns the part of the model's status that the patterns select; see [params.FullStatus.Filter].
func (s *Session) SelectStatus(ctx context.Context, args params.StatusPatterns) (params.FullStatus, error) {
	var byClient []string
	if len(args.Patterns) > 0 {
		// A controller without this method takes every pattern for a name.
		if _, err := Call(ctx, s, params.ListFeatures, rpc.None{}); errors.Is(err, rpc.NotImplemented) {
			byClient, args.Patterns = args.Patterns, nil
		} else if err != nil {
			return params.FullStatus{}, err
		}
	}
	full, err := Call(ctx, s, params.GetFilteredStatus, args)
	if err != nil {
		return full, err
	}
	return full.Filter(byClient)
}
