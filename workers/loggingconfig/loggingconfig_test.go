package loggingconfig_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"testing/synctest"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/loggingconfig"
)

type fixture struct {
	workertest.Watched[api.Model]
	logging *loggo.Context
	saveErr error
	steps   []string
}

func (f *fixture) WatchModel(ctx context.Context) iter.Seq2[api.Model, error] { return f.Watch(ctx) }

func (f *fixture) SetHandled(_ context.Context, h api.Handled) error {
	f.steps = append(f.steps, fmt.Sprint(h.By, " ", h.Revision))
	return nil
}

func (f *fixture) start(t *testing.T, config string) *workertest.Worker {
	f.logging = loggo.NewContext(loggo.ERROR)
	f.Set(api.Model{Revision: 1, LoggingConfig: config})
	defer synctest.Wait()
	return workertest.Start(t, loggingconfig.Run,
		loggingconfig.Config{API: f, Logging: f.logging, Save: func(config string) error {
			f.steps = append(f.steps, "save "+config)
			return f.saveErr
		}})
}

func TestFollowsTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f fixture
		f.start(t, "<root>=INFO;unit=DEBUG")
		workertest.Want(t, "levels", f.logging.Config().String(), "<root>=INFO;unit=DEBUG")

		f.Set(api.Model{Revision: 7, LoggingConfig: "plenum=TRACE"})
		synctest.Wait()
		workertest.Want(t, "levels", f.logging.Config().String(), "<root>=WARNING;plenum=TRACE")
		workertest.Want(t, "steps", f.steps, []string{
			"save <root>=INFO;unit=DEBUG", "logging-config-updater 1", "save plenum=TRACE", "logging-config-updater 7",
		})
	})
}

func TestBadConfigChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f fixture
		if err := f.start(t, "unit=LOUD").Wait(); err == nil {
			t.Error("the config was accepted")
		}
		workertest.Want(t, "levels", f.logging.Config().String(), "<root>=ERROR")
		workertest.Want(t, "steps", f.steps, nil)
	})
}

func TestUnsavedConfigIsNotHandled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fixture{saveErr: errors.New("disk full")}
		if err := f.start(t, "unit=INFO").Wait(); !errors.Is(err, f.saveErr) {
			t.Errorf("got %v, want %v", err, f.saveErr)
		}
		workertest.Want(t, "steps", f.steps, []string{"save unit=INFO"})
	})
}
