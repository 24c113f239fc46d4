package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/agent/provider"
)

// Ingress is what may reach a model's machines.
type Ingress struct {
	Revision Revision `json:"revision"`

	// Rules has an entry for each machine with an instance of the cloud's, by ID.
	Rules map[string][]provider.Rule `json:"rules"`
}

// IngressResult says that a pass over the machines' rules has ended.
type IngressResult struct {
	Revision Revision `json:"revision"`

	// Failures says why a machine's rules are not as wanted, by ID.
	Failures map[string]string `json:"failures,omitempty"`
}

// WatchIngress follows what may reach the model's machines.
func (c ProvisionerClient) WatchIngress(ctx context.Context) iter.Seq2[Ingress, error] {
	return watch(ctx, c.Conn, provisionerWatchIngress)
}

// Ingress reads what may reach the model's machines.
func (c ProvisionerClient) Ingress(ctx context.Context) (Ingress, error) {
	return get(ctx, c.Conn, provisionerIngress)
}

// SetIngressResult shows the failures of a pass, in place of earlier ones, and marks its revision as handled.
func (c ProvisionerClient) SetIngressResult(ctx context.Context, result IngressResult) error {
	return send(ctx, c.Conn, provisionerSetIngressResult, result)
}
