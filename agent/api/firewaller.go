package api

import (
	"context"
	"iter"

	"github.com/plenum-agents/plenum/agent/provider"
)

// Ingress is the ingress rules of a model's machines.
type Ingress struct {
	Revision Revision `json:"revision"`

	// Rules has an entry for each machine that has a cloud instance, by machine ID.
	Rules map[string][]provider.Rule `json:"rules"`
}

// IngressResult says that a pass over the machines' rules has ended.
type IngressResult struct {
	Revision Revision `json:"revision"`

	// Failures says why a machine's rules could not be applied, by machine ID.
	Failures map[string]string `json:"failures,omitempty"`
}

// WatchIngress watches the ingress rules of the model's machines.
func (c ProvisionerClient) WatchIngress(ctx context.Context) iter.Seq2[Ingress, error] {
	return watch(ctx, c.Conn, provisionerWatchIngress)
}

// Ingress reads the ingress rules of the model's machines.
func (c ProvisionerClient) Ingress(ctx context.Context) (Ingress, error) {
	return get(ctx, c.Conn, provisionerIngress)
}

// SetIngressResult records the failures of a pass, replacing earlier ones, and marks its revision as handled.
func (c ProvisionerClient) SetIngressResult(ctx context.Context, result IngressResult) error {
	return send(ctx, c.Conn, provisionerSetIngressResult, result)
}
