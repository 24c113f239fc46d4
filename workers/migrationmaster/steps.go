package migrationmaster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
)

// awaitReports waits until every agent has done its part, or one has failed.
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

// atTarget runs work with a connection to the target.
func (m migration) atTarget(ctx context.Context, work func(*api.TargetClient) error) error {
	target, err := api.DialTarget(ctx, m.Target, m.Password, api.Arrival{ModelUUID: m.Model.Provider.ModelUUID, MigrationID: m.ID})
	if err == nil {
		defer target.Close()
		err = work(target)
	}
	if err != nil {
		//nolint:errorlint // a lost connection to the target must not pass for one to the source
		return fmt.Errorf("controller %q: %v", m.Target.Name, err)
	}
	return nil
}

// copyModel always starts from nothing, so a copy that was cut short does no harm.
func (m migration) copyModel(ctx context.Context) error {
	return m.atTarget(ctx, func(target *api.TargetClient) error {
		if err := target.Begin(ctx, m.Model); err != nil {
			return err
		}
		for from := ""; ; {
			batch, err := m.API.Export(ctx, from)
			if err != nil {
				return fmt.Errorf("cannot export the model to it: %w", err)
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

// handOver takes the target's word for it that an agent has moved, and not the agent's.
func (m migration) handOver(ctx context.Context) error {
	var absent []string
	err := m.atTarget(ctx, func(target *api.TargetClient) (err error) {
		if err = target.Activate(ctx); err == nil {
			absent, err = target.AwaitAgents(ctx, m.Timeout)
		}
		return err
	})
	if err != nil || len(absent) == 0 {
		return err
	}
	return m.API.Warn(ctx, fmt.Sprintf("not yet connected to %q: %s; keep the source running until they are, since it tells them where to go",
		m.Target.Name, strings.Join(absent, ", ")))
}

func (m migration) copyLog(ctx context.Context) error {
	log, err := m.API.OpenLog(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	return m.atTarget(ctx, func(target *api.TargetClient) error { return target.PutLog(ctx, log) })
}

// tryToDiscard does not keep the model waiting for a target that is down. It is tried
// again once the model has resumed.
func (m migration) tryToDiscard(ctx context.Context) error {
	if err := m.discard(ctx); err != nil {
		m.Logger.Warningf("cannot yet discard what migration %d has left: %v", m.ID, err)
	}
	return nil
}

// discard clears the target of an aborted migration, unless that has been done.
func (m migration) discard(ctx context.Context) error {
	if m.Password == "" {
		return nil
	}
	if err := m.atTarget(ctx, func(target *api.TargetClient) error { return target.Discard(ctx) }); err != nil {
		return err
	}
	return m.API.ForgetTarget(ctx, m.ID)
}
