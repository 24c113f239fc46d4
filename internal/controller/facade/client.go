package facade

import (
	"context"
	"fmt"
	"os"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addClient(t table) {
	handle(t, params.Ping, controllerUser|modelUser|anyAgent|consumer, ping)
	handle(t, params.GetFilteredStatus, modelUser, fullStatus)
	userRead(t, params.StatusHistory, statusHistory)
	handle(t, params.Wait, modelUser, wait)
	handle(t, params.ListFeatures, modelUser, features)
}

func features(context.Context, *Session, rpc.None) (params.Results[params.Feature], error) {
	obeyed := []params.Feature{params.FeatureDryRun, params.FeatureKeepInstance, params.FeatureTaskLocking}
	return params.Results[params.Feature]{Results: obeyed}, nil
}

func ping(context.Context, *Session, rpc.None) (rpc.None, error) { return rpc.None{}, nil }

func fullStatus(_ context.Context, s *Session, args params.StatusPatterns) (params.FullStatus, error) {
	status, err := state.Read(s.Model, func(v state.View) (params.FullStatus, error) {
		full := v.FullStatus(s.connected)
		s.State.AddExtensionErrors(v, &full)
		if args.IncludeStorage {
			full.Filesystems = v.Filesystems()
		}
		return s.withControllerUpgrade(full)
	})
	if err != nil {
		return status, err
	}
	if s.GoClient {
		status.Model.Version = version.Juju // as in the model's settings
	}
	if err := s.checkKeys(); err != nil && status.Model.Status.Info == "" {
		status.Model.Status.Info = "controller: " + err.Error()
	}
	if status, err = status.Filter(args.Patterns); err == nil && args.IncludeStorage {
		status = withStorageOfShownUnits(status)
	}
	return status, err
}

// checkKeys returns an error if one of the node's keys is damaged. Nothing can rebuild them.
func (b Backend) checkKeys() error {
	if err := b.State.CheckSecretsKey(); err != nil || b.CAKeyFile == "" {
		return err
	}
	key, err := os.ReadFile(b.CAKeyFile)
	if err == nil {
		_, err = pki.LoadAuthority([]byte(b.CACert), key)
	}
	if err != nil {
		return fmt.Errorf("the key %s is damaged; restore it from a backup: %w", b.CAKeyFile, err)
	}
	return nil
}

func statusHistory(v state.View, args params.HistoryRequests) (params.Results[params.History], error) {
	return resultsOf(args.Requests, func(request params.HistoryRequest) (result params.History) {
		tag, err := names.ParseTag(request.Tag)
		if err == nil {
			result.History.Statuses, err = v.History(tag, request.Kind, request.Filter)
		}
		result.Outcome = params.OutcomeOf(err)
		return result
	}), nil
}
