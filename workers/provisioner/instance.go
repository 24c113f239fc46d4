package provisioner

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// reconciler is the provisioner together with the cloud and the model that one pass read.
type reconciler struct {
	*provisioner
	cloud  provider.Cloud
	model  api.Model
	listed map[string][]provider.Instance // by machine
	claims claims
}

// start gives a machine an instance. It first stops the leftovers of interrupted attempts, whose agents have never
// logged in.
func (w reconciler) start(ctx context.Context, m api.MachineInstance, leftovers []provider.Instance) error {
	// Another start could overwrite the instance that the other machine holds.
	if clashes, _ := w.claims.clashes(leftovers); len(clashes) > 0 {
		return fmt.Errorf("cannot start an instance: %w", clashes[0])
	}
	if err := w.stop(ctx, leftovers); err != nil {
		return err
	}
	controller, password := w.Agent.Config(), rand.Text()
	config, err := agent.Config{
		Tag: names.NewMachineTag(m.ID), ControllerUUID: controller.ControllerUUID, ModelUUID: w.model.UUID,
		APIAddresses: controller.APIAddresses, CACert: controller.CACert, OldPassword: password,
		UpgradedTo: w.model.AgentVersion, LoggingConfig: w.model.LoggingConfig, MetricsAddress: w.model.MetricsAddress,
	}.Marshal()
	if err != nil {
		return err
	}
	if err := w.API.PrepareMachine(ctx, api.Credentials{Name: m.ID, Password: password}); err != nil {
		return err
	}
	// If the model's version is missing, Find falls back to the controller's newer binaries.
	programs, _ := binaries.Find(w.Binaries, w.model.AgentVersion)
	began := time.Now()
	instance, err := w.cloud.StartInstance(ctx, provider.StartParams{
		Machine: m.ID, Base: m.Base, Constraints: m.Constraints, AgentConfig: config, Binaries: programs,
	})
	w.metrics.Observe("start", began, err)
	if err != nil {
		return fmt.Errorf("cannot start an instance: %w", err)
	}
	w.Logger.Infof("started the instance %s for machine %s", instance.ID, m.ID)
	if err := wrench.At(ctx, "record-instance"); err != nil {
		return err
	}
	instance.Machine = m.ID
	return w.API.SetInstance(ctx, instance)
}

func (w reconciler) remove(ctx context.Context, m api.MachineInstance, instances []provider.Instance) error {
	clashes, own := w.claims.clashes(instances)
	for _, clash := range clashes {
		w.Logger.Warningf("removing machine %s without its instance: %v", m.ID, clash)
	}
	if err := w.stop(ctx, own); err != nil {
		return err
	}
	return w.API.RemoveMachine(ctx, m.ID)
}

func (w reconciler) stop(ctx context.Context, instances []provider.Instance) error {
	for _, instance := range instances {
		w.Logger.Infof("stopping the instance %s of machine %s", instance.ID, instance.Machine)
		began := time.Now()
		err := w.cloud.StopInstance(ctx, instance.ID)
		w.metrics.Observe("stop", began, err)
		if err != nil {
			return fmt.Errorf("cannot stop the instance %s: %w", instance.ID, err)
		}
	}
	return nil
}
