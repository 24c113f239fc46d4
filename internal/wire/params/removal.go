package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

// Removals is the result of a call that removes applications, units or machines.
type Removals = Results[RemovalResult]

// OutcomesOnly returns a method that removes things, for a caller that needs only the errors.
func OutcomesOnly[P any](method rpc.Method[P, Removals]) rpc.Method[P, Outcomes] {
	return rpc.Method[P, Outcomes](method)
}

// RemovalResult has an error, or else Info. Juju's Go client panics if it has neither.
type RemovalResult struct {
	Info *RemovalInfo `json:"info,omitempty"`
	Outcome
}

// RemovalInfo says what goes with the thing that is removed or, in a dry run, what would.
type RemovalInfo struct {
	Machine          string   `json:"machine-id,omitempty"`
	Units            []Entity `json:"destroyed-units,omitempty"`
	DestroyedStorage []Entity `json:"destroyed-storage,omitempty"`
	DetachedStorage  []Entity `json:"detached-storage,omitempty"`
}
