package hook

import (
	"context"
	"strings"

	"github.com/juju/loggo"
)

// JujuLog returns the juju-log tool, which writes to the module unit.UNIT.juju-log.
// It needs no controller.
func JujuLog(logging *loggo.Context, unit string) Tool {
	return func(_ context.Context, call *Call) error {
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
		logging.GetLogger("unit."+unit+".juju-log").Logf(level, "%s", strings.Join(words, " "))
		return nil
	}
}
