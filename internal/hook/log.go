package hook

import (
	"context"
	"strings"

	"github.com/juju/loggo"
)

// Log is where a job's juju-log writes: the module unit.UNIT.juju-log. It needs no controller.
type Log struct {
	logger    loggo.Logger
	lastError string
}

// NewLog returns the log for one of a unit's jobs.
func NewLog(logging *loggo.Context, unit string) *Log {
	return &Log{logger: logging.GetLogger("unit." + unit + ".juju-log")}
}

// Tool is the juju-log [Tool].
func (l *Log) Tool(_ context.Context, call *Call) error {
	name := call.Flags.StringP("log-level", "l", "INFO", "TRACE, DEBUG, INFO, WARNING, ERROR or CRITICAL")
	debug := call.Flags.Bool("debug", false, "log at DEBUG")
	words, err := call.Parse("MESSAGE...")
	if err != nil {
		return err
	}
	level, known := loggo.ParseLevel(*name)
	if *debug {
		level = loggo.DEBUG
	} else if !known || level == loggo.UNSPECIFIED {
		level = loggo.INFO // a failing juju-log would crash an ops charm
	}
	message := strings.Join(words, " ")
	if level >= loggo.ERROR {
		l.lastError = message
	}
	l.logger.Logf(level, "%s", message)
	return nil
}

// LastError returns the last message at ERROR or above, once the job has ended.
func (l *Log) LastError() string { return l.lastError }
