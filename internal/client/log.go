package client

import (
	"context"

	"github.com/juju/loggo"
)

type loggerKey struct{}

// WithLogger returns a context in which sessions log their logins at INFO, and their calls at DEBUG. They never log
// a call's arguments or its result, which may hold secrets.
func WithLogger(ctx context.Context, logger loggo.Logger) context.Context {
	return context.WithValue(ctx, loggerKey{}, logger)
}

func logf(ctx context.Context, level loggo.Level, format string, args ...any) {
	if logger, found := ctx.Value(loggerKey{}).(loggo.Logger); found {
		logger.Logf(level, format, args...)
	}
}
