package provisioner

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// parallelism is how many machines are worked on at once.
	parallelism = 16

	// jobTimeout frees a job's slot if the cloud hangs.
	jobTimeout = 15 * time.Minute
)

// jobs runs at most one job for each machine. A job counts as running until it has been
// collected. Only the worker's own goroutine calls the methods.
type jobs struct {
	running map[string]*job // by machine
	slots   *semaphore.Weighted
	onEnd   func()
	wg      sync.WaitGroup
}

type job struct {
	attempt attempt
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
}

func newJobs(onEnd func()) *jobs {
	return &jobs{running: map[string]*job{}, slots: semaphore.NewWeighted(parallelism), onEnd: onEnd}
}

func (js *jobs) start(ctx context.Context, a attempt, do func(context.Context) error) {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{attempt: a, cancel: cancel, done: make(chan struct{})}
	js.running[a.machine] = j
	js.wg.Go(func() {
		defer js.onEnd()
		defer close(j.done)
		defer cancel()
		if j.err = js.slots.Acquire(ctx, 1); j.err != nil {
			return
		}
		defer js.slots.Release(1)
		ctx, cancel := context.WithTimeout(ctx, jobTimeout)
		defer cancel()
		j.err = do(ctx)
	})
}

// collect returns the jobs that have ended, and forgets them.
func (js *jobs) collect() (ended []*job) {
	for machine, j := range js.running {
		select {
		case <-j.done:
			ended = append(ended, j)
			delete(js.running, machine)
		default:
		}
	}
	return ended
}

func (js *jobs) stop() {
	for _, j := range js.running {
		j.cancel()
	}
	js.wg.Wait()
}
