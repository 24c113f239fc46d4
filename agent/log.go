package agent

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/juju/loggo"
	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	logFile      = "agent.log"
	logMegabytes = 20 // the size at which the log is rotated
	logBackups   = 2
)

// stderrWriter is the writer that loggo starts with, as opposed to one that the program has chosen.
var stderrWriter = loggo.DefaultContext().Writer(loggo.DefaultWriterName)

// agentLog is where Run itself logs: to loggo, to slog, or to both.
type agentLog struct {
	loggo *loggo.Logger // nil if slog takes its place
	slog  *slog.Logger  // nil unless Options.Slog is set
	close func()        // undoes openLog
}

// openLog adds the log file to the program's logging, if there is a Dir.
func openLog(opts Options) (*agentLog, error) {
	log := &agentLog{slog: opts.Slog, close: func() {}}
	if opts.Slog == nil || opts.Logging != loggo.DefaultContext() {
		// Run's few lines say where the agent can be reached and why it stopped,
		// so they show unless the logger has been given a level.
		log.loggo = new(opts.Logging.GetLogger("plenum.agent.run"))
		if log.loggo.LogLevel() == loggo.UNSPECIFIED {
			log.loggo.SetLogLevel(loggo.INFO)
		}
	}

	previous := opts.Logging.Writer(loggo.DefaultWriterName)
	if opts.Dir == "" {
		if previous == nil && opts.Slog == nil {
			setDefaultWriter(opts.Logging, loggo.NewSimpleWriter(os.Stderr, loggo.DefaultFormatter))
			log.close = func() { setDefaultWriter(opts.Logging, nil) }
		}
		return log, nil
	}

	file := &lumberjack.Logger{
		Filename: filepath.Join(opts.Dir, logFile), MaxSize: logMegabytes, MaxBackups: logBackups,
	}
	if _, err := file.Write(nil); err != nil { // it opens the file at the first write
		return nil, fmt.Errorf("cannot open the log: %w", err)
	}
	writer := loggo.NewSimpleWriter(file, loggo.DefaultFormatter)
	if previous != nil && previous != stderrWriter {
		writer = bothWriters{previous, writer}
	}
	setDefaultWriter(opts.Logging, writer)
	if opts.Slog != nil {
		log.slog = slog.New(slog.NewMultiHandler(opts.Slog.Handler(), slog.NewTextHandler(file, nil)))
	}
	log.close = func() {
		setDefaultWriter(opts.Logging, previous)
		_ = file.Close()
	}
	return log, nil
}

func setDefaultWriter(logging *loggo.Context, w loggo.Writer) {
	// These calls fail only for a name that is absent or taken, which the order rules out.
	_, _ = logging.RemoveWriter(loggo.DefaultWriterName)
	if w != nil {
		_ = logging.AddWriter(loggo.DefaultWriterName, w)
	}
}

// bothWriters writes to two writers. It replaces the default writer, rather than being added
// beside it, because nested agents log only to the default writer.
type bothWriters [2]loggo.Writer

func (w bothWriters) Write(entry loggo.Entry) {
	w[0].Write(entry)
	w[1].Write(entry)
}

var loggoLevels = map[slog.Level]loggo.Level{
	slog.LevelInfo: loggo.INFO, slog.LevelWarn: loggo.WARNING, slog.LevelError: loggo.ERROR,
}

func (l *agentLog) printf(level slog.Level, format string, args ...any) {
	if l.loggo != nil {
		l.loggo.LogCallf(1, loggoLevels[level], format, args...)
	}
	if l.slog != nil {
		l.slog.Log(context.Background(), level, fmt.Sprintf(format, args...))
	}
}
