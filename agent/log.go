package agent

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/juju/loggo"
	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	logFile      = "agent.log"
	logMegabytes = 20 // at which it is rotated
	logBackups   = 2
)

// openLog points the default writer of logging at dir's log file, or makes sure
// that there is one if dir is empty. Calling restore undoes that.
func openLog(logging *loggo.Context, dir string) (restore func(), err error) {
	const name = loggo.DefaultWriterName
	previous := logging.Writer(name)
	if dir == "" && previous != nil {
		return func() {}, nil
	}

	out, closeOut := io.Writer(os.Stderr), func() error { return nil }
	if dir != "" {
		file := &lumberjack.Logger{Filename: filepath.Join(dir, logFile), MaxSize: logMegabytes, MaxBackups: logBackups}
		if _, err := file.Write(nil); err != nil { // it opens the file at the first write
			return nil, fmt.Errorf("cannot open the log: %w", err)
		}
		out, closeOut = file, file.Close
	}

	// These calls fail only for a name that is absent or taken, which the order rules out.
	use := func(w loggo.Writer) {
		_, _ = logging.RemoveWriter(name)
		if w != nil {
			_ = logging.AddWriter(name, w)
		}
	}
	use(loggo.NewSimpleWriter(out, loggo.DefaultFormatter))
	return func() {
		use(previous)
		_ = closeOut()
	}, nil
}

// agentLogger returns the logger of Run itself. Its few lines say where the agent can
// be reached and why it stopped, so they show unless it has been given a level.
func agentLogger(logging *loggo.Context) loggo.Logger {
	log := logging.GetLogger("plenum.agent.run")
	if log.LogLevel() == loggo.UNSPECIFIED {
		log.SetLogLevel(loggo.INFO)
	}
	return log
}
