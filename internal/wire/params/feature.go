package params

import "github.com/plenum-agents/plenum/internal/wire/rpc"

// ListFeatures names the arguments that the controller obeys, and that release 0.1.0 ignored in silence. That release
// lacks this method, so a client asks before it sends one of them.
var ListFeatures = rpc.Method[rpc.None, Results[Feature]]{Facade: "Plenum", Version: 1, Method: "Features"}

// Feature is an argument that a controller may ignore.
type Feature string

// The features.
const (
	FeatureDryRun       Feature = "dry-run"
	FeatureKeepInstance Feature = "keep-instance"
	FeatureTaskLocking  Feature = "task-locking" // parallel and execution-group
)
