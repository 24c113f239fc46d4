package store

import (
	"bytes"

	"github.com/juju/loggo"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// zapLogger passes etcd's errors to our log. Its warnings, which are about how
// an ordinary cluster should be set up, are only for debugging.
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
		level = loggo.DEBUG // a new store says so until its first write, and tries again
	}
	w.logger.Logf(level, "%s", bytes.TrimSpace(line))
	return len(line), nil
}
