package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const downloadPoll = 250 * time.Millisecond

// CallDownloading is [Call] for a method for which the controller may download from the hub. It reports the progress.
func CallDownloading[P, R any](
	ctx context.Context, s *Session, text string, method rpc.Method[P, R], args P,
) (R, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		var none R
		return none, err
	}
	progress := s.Report.Progress(text)
	defer progress.Stop()

	var polling sync.WaitGroup
	defer polling.Wait()
	calling, done := context.WithCancel(ctx)
	defer done()
	polling.Go(func() {
		for sleep.For(calling, downloadPoll) == nil {
			downloads, _ := params.GetDownloads.Call(calling, conn, rpc.None{}) // the main call reports a failure
			for _, d := range downloads.Results {
				progress.Set(fmt.Sprintf("downloading %s: %.1f of %.1f MiB",
					d.Name, float64(d.Done)/(1<<20), float64(d.Size)/(1<<20)))
			}
		}
	})
	return Call(ctx, s, method, args)
}
