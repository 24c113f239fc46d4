package store

import (
	"bytes"

	"github.com/juju/loggo"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// zapLogger passes etcd's errors to our log. It logs etcd's warnings at DEBUG, because they are advice for
// setting up a standalone cluster.
func zapLogger(logger loggo.Logger) *zap.Logger {
	core := func(as loggo.Level, enabled zap.LevelEnablerFunc) zapcore.Core {
		encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
		return zapcore.NewCore(encoder, zapcore.AddSync(logWriter{logger, as}), enabled)
	}
	return zap.New(zapcore.NewTee(
		core(loggo.DEBUG, func(level zapcore.Level) bool { return level == zapcore.WarnLevel }),
		core(loggo.ERROR, func(level zapcore.Level) bool { return level > zapcore.WarnLevel }),
	))
}

type logWriter struct {
	logger loggo.Logger
	level  loggo.Level
}

func (w logWriter) Write(line []byte) (int, error) {
	level := w.level
	if bytes.HasPrefix(line, []byte("failed to update storage version")) {
		level = loggo.DEBUG // etcd logs this and retries until a new store's first write
	}
	w.logger.Logf(level, "%s", bytes.TrimSpace(line))
	return len(line), nil
}
