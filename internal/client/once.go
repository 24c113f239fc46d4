package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Once returns a context for a call that would make something twice if it were repeated. If an interrupted run
// of the command has made the call with the same args, the controller only repeats its answer.
func Once[P any](ctx context.Context, s *Session, args P) context.Context {
	data, err := json.Marshal(args)
	if s.Attempt == nil || err != nil { // the call itself reports arguments that cannot be encoded
		return ctx
	}
	return rpc.WithOnce(ctx, fmt.Sprintf("%x", sha256.Sum256(append(data, s.Attempt.Token...))))
}

// Resumed reports whether an interrupted run of the command may have done some of its work.
func (s *Session) Resumed() bool { return s.Attempt != nil && s.Attempt.Resumed }

// saveAttempt only warns if it fails, so that a full disk does not stop the commands that would free it.
func (s *Session) saveAttempt() {
	if s.Attempt == nil {
		return
	}
	if err := s.Attempt.Save(); err != nil {
		s.Report.Warnf("if this command is interrupted, check what it has done before you run it again: %v", err)
	}
}
