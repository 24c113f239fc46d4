package params

import (
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// CallExtension calls a method of one of the controller's extensions.
var CallExtension = rpc.Method[api.ExtensionCall, api.ExtensionReply]{
	Facade: "Plenum", Version: 1, Method: "CallExtension",
}
