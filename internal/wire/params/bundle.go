package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

// The Bundle facade.
var (
	GetBundleChanges = rpc.Method[BundleArgs, BundleChanges]{Facade: "Bundle", Version: 6, Method: "GetChangesMapArgs"}
	ExportBundle     = rpc.Method[ExportArgs, Result[string]]{Facade: "Bundle", Version: 6, Method: "ExportBundle"}
)

// ExportArgs say what an exported bundle has besides.
type ExportArgs struct {
	Defaults bool `json:"include-charm-defaults,omitempty"` // the options that the user has not set
	Series   bool `json:"include-series,omitempty"`         // a series beside each base
}

// BundleArgs is a bundle whose charms have been uploaded, followed by its overlays.
type BundleArgs struct {
	Name string `json:"bundleURL"`
	YAML string `json:"yaml"`
}

// BundleChanges is a plan for the client to carry out, or a list of the bundle's errors.
type BundleChanges struct {
	Changes []BundleChange `json:"changes"`
	Errors  []string       `json:"errors,omitempty"`
}

// BundleChange is one step. Among its Args, "$ID" stands for the result of an earlier step.
type BundleChange struct {
	ID       string         `json:"id"`
	Method   string         `json:"method"`
	Args     map[string]any `json:"args"`
	Requires []string       `json:"requires"`
}
