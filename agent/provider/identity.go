package provider

import "context"

// Identified is a [Cloud] for which the same config may mean another cloud on another host,
// as the path of a socket does. Of a controller's nodes, only those that find the identity
// that the first one found may run a model's workers. Any other Cloud is taken to be the
// same from everywhere.
type Identified interface {
	// Identity asks the cloud for something that no other has, and that does not change.
	Identity(ctx context.Context) (string, error)
}
