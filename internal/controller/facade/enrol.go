package facade

import (
	"cmp"
	"context"
	"crypto/rand"
	"runtime"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/host/enrol"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// goArchitectures maps Juju's name for an architecture to Go's, where they differ.
var goArchitectures = map[string]string{"armhf": "arm", "i386": "386", "ppc64el": "ppc64le"}

func provisioningScript(ctx context.Context, s *Session, args params.ProvisioningScriptArgs) (params.Script, error) {
	var script params.Script
	var model api.Model
	password := rand.Text()
	arch, err := writeWithResult(ctx, s, func(t *state.Txn) (string, error) {
		model = t.Model()
		hardware, err := t.PrepareHost(api.Credentials{Name: args.Machine, Password: password})
		return cmp.Or(goArchitectures[hardware.Arch], hardware.Arch, runtime.GOARCH), err
	})
	if err != nil {
		return script, err
	}
	set, err := s.FindBinaries(ctx, model.AgentVersion, arch)
	if err != nil {
		return script, err
	}
	controller, err := s.State.UUID()
	if err != nil {
		return script, err
	}
	addresses, err := s.State.Addresses()
	if err != nil {
		return script, err
	}
	script.Script, err = enrol.Script(agent.Config{
		Tag: names.NewMachineTag(args.Machine), ControllerUUID: controller, ModelUUID: model.UUID,
		APIAddresses: addresses, CACert: s.CACert, OldPassword: password,
		UpgradedTo: model.AgentVersion, LoggingConfig: model.LoggingConfig, MetricsAddress: model.MetricsAddress,
	}, set)
	return script, err
}
