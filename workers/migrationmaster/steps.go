package migrationmaster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
)

// awaitReports waits until every agent has reported on the current phase, or one has reported a failure.
func (m migration) awaitReports(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	awaited := []string{"the agents"}
	for reports, err := range m.API.WatchReports(ctx) {
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("no report within %v from %s", m.Timeout, strings.Join(awaited, ", "))
		case err != nil:
			return err
		case len(reports.Failures) > 0:
			return fmt.Errorf("%s: %s", reports.Failures[0].Name, reports.Failures[0].Message)
		case len(reports.Awaited) == 0:
			return nil
		}
		awaited = reports.Awaited
	}
	return nil
}

// withTarget calls work with a connection to the target controller.
func (m migration) withTarget(ctx context.Context, work func(*api.TargetClient) error) error {
	arrival := api.Arrival{ModelUUID: m.Model.Provider.ModelUUID, MigrationID: m.ID}
	target, err := api.DialTarget(ctx, m.Target, m.Password, arrival)
	if err == nil {
		defer target.Close()
		err = work(target)
	}
	if err != nil {
		//nolint:errorlint // losing the target must not look like losing the connection to the source
		return fmt.Errorf("controller %q: %v", m.Target.Name, err)
	}
	return nil
}

// copyModel copies the model to the target. It always starts from the beginning, so an interrupted copy does no
// harm.
func (m migration) copyModel(ctx context.Context) error {
	return m.withTarget(ctx, func(target *api.TargetClient) error {
		if err := target.Begin(ctx, m.Model); err != nil {
			return err
		}
		for from := ""; ; {
			batch, err := m.API.Export(ctx, from)
			if err != nil {
				return fmt.Errorf("cannot export the model: %w", err)
			}
			for _, sha256 := range batch.Blobs {
				if err := m.copyBlob(ctx, target, sha256); err != nil {
					return fmt.Errorf("cannot copy the charm or resource %s: %w", sha256, err)
				}
			}
			if err := target.Import(ctx, batch); err != nil || batch.Next == "" {
				return err
			}
			from = batch.Next
		}
	})
}

func (m migration) copyBlob(ctx context.Context, target *api.TargetClient, sha256 string) error {
	blob, err := m.API.OpenBlob(ctx, sha256)
	if err != nil {
		return err
	}
	defer blob.Close()
	return target.PutBlob(ctx, sha256, blob)
}

// handOver activates the model on the target and waits for the agents to connect there. It asks the target which
// agents have arrived, rather than relying on their own reports.
func (m migration) handOver(ctx context.Context) error {
	var absent []string
	err := m.withTarget(ctx, func(target *api.TargetClient) (err error) {
		if err = target.Activate(ctx); err == nil {
			absent, err = target.AwaitAgents(ctx, m.Timeout)
		}
		return err
	})
	if err != nil || len(absent) == 0 {
		return err
	}
	return m.API.Warn(ctx, fmt.Sprintf("not yet connected to %q: %s; "+
		"keep the source controller running until they connect, because it redirects them",
		m.Target.Name, strings.Join(absent, ", ")))
}

func (m migration) copyLog(ctx context.Context) error {
	log, err := m.API.OpenLog(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	return m.withTarget(ctx, func(target *api.TargetClient) error { return target.PutLog(ctx, log) })
}

// tryToDiscard only logs a failure, so that a target that is down does not keep the model locked. The worker tries
// again once the model has resumed.
func (m migration) tryToDiscard(ctx context.Context) error {
	if err := m.discard(ctx); err != nil {
		m.Logger.Warningf("cannot yet delete the target's copy of the model from migration %d: %v", m.ID, err)
	}
	return nil
}

// discard deletes the target's copy of the model after an aborted migration, unless that is already done.
func (m migration) discard(ctx context.Context) error {
	if m.Password == "" {
		return nil
	}
	if err := m.withTarget(ctx, func(target *api.TargetClient) error { return target.Discard(ctx) }); err != nil {
		return err
	}
	return m.API.ForgetTarget(ctx, m.ID)
}
