package provider

import "context"

// Identified is a [Cloud] whose config may lead to a different cloud on a different host, as a socket's
// path does. A controller node may run a model's workers only if it finds the same identity as the first
// node did. Any other Cloud is assumed to be the same from every host.
type Identified interface {
	// Identity returns a value that is unique to the cloud and never changes.
	Identity(ctx context.Context) (string, error)
}
