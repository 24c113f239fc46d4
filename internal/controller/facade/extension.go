package facade

import (
	"context"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// All of an extension's methods travel inside these two, so their names cannot clash with Plenum's.
func addExtensions(t table) {
	handle(t, params.CallExtension, modelUser, callExtension)
	handleBoxed(t, agentrpc.AgentCallExtension, anyAgent, callExtension)
}

func callExtension(ctx context.Context, s *Session, call api.ExtensionCall) (api.ExtensionReply, error) {
	var caller state.ExtensionCaller // which may call nothing
	switch s.role() {
	case modelUser:
		caller.Kind = extend.User
	case modelAgent:
		caller.Kind = extend.ModelWorker
	case machineAgent:
		caller.Kind, caller.Self = extend.MachineAgent, s.Self()
	case unitAgent:
		caller.Kind, caller.Self = extend.UnitAgent, s.Self()
	default:
	}
	return s.Model.CallExtension(ctx, caller, call)
}
