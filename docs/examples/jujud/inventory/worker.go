package inventory

import (
	"context"
	"os"
	"runtime"

	"github.com/plenum-agents/plenum/agent/api"
)

// Run reports the machine's facts when it starts, and again for each survey.
func Run(ctx context.Context, conn *api.Conn) error {
	for wanted, err := range wantedSurvey.Watch(ctx, conn, none{}) {
		if err != nil {
			return err
		}
		found := Facts{Survey: wanted, CPUs: runtime.NumCPU()}
		if found.Hostname, err = os.Hostname(); err != nil {
			found.Error = err.Error()
		}
		if err := report.Call(ctx, conn, found); err != nil {
			return err
		}
	}
	return nil
}
