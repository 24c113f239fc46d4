package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const probeTimeout = 10 * time.Second

var modelLeases = store.NewKind[modelLease]("model-lease")

// modelLease records which node runs a model's workers. It is valid for as long as that node's session lasts.
type modelLease struct {
	Holder string `json:"holder"`
	Token  string `json:"token"`

	// Offered is set while the holder cannot reach the model's cloud. Any node that can may then take the lease.
	Offered bool `json:"offered,omitempty"`
}

// canTakeLease reports whether this node may take the model's lease, and whether it must first check that it
// can reach the cloud. The current holder skips that check, because carrying on can do no harm.
func (m *Model) canTakeLease(v View) (vacant, ifReachable bool) {
	held := modelLeases.Value(v, singleton)
	if s := m.controller.store; s.Alone() || held.Holder == s.Node() {
		return true, false
	}
	return held.Holder == "" || held.Offered || !v.InSession(held.Holder), true
}

// AwaitLease waits until the lease is available to this node. It returns an error if the node cannot reach the
// model's cloud, and so should not take the lease.
func (m *Model) AwaitLease(ctx context.Context) error {
	var ifReachable bool
	err := m.Await(ctx, func(v View) (vacant bool, _ error) {
		vacant, ifReachable = m.canTakeLease(v)
		return vacant, nil
	})
	if err != nil || !ifReachable {
		return err
	}
	return m.CheckCloud(ctx)
}

// TakeLease makes this node the one that runs the model's workers, and returns the token that they log in with.
// From then on, writes by any earlier holder are refused.
func (m *Model) TakeLease(ctx context.Context) (token string, err error) {
	token = rand.Text()
	return token, m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		if vacant, _ := m.canTakeLease(t.View); !vacant {
			return fmt.Errorf("%w: another node took it first", rpc.LeaseLost)
		}
		modelLeases.Put(t, singleton, modelLease{Holder: m.controller.store.Node(), Token: token})
		return nil
	})
}

// OfferLease sets whether another node may take the lease. Call it on a [Model.Leased] model.
func (m *Model) OfferLease(ctx context.Context, offered bool) error {
	return m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		modelLeases.Edit(t, singleton, func(l *modelLease) { l.Offered = offered })
		return nil
	})
}

// AwaitLeaseLost waits until the lease has a new token. Call it on a [Model.Leased] model.
func (m *Model) AwaitLeaseLost(ctx context.Context) error {
	return m.Await(ctx, func(v View) (bool, error) { return modelLeases.Value(v, singleton).Token != m.lease, nil })
}

// CheckCloud returns an error unless this node reaches the cloud that the model is on.
func (m *Model) CheckCloud(ctx context.Context) error {
	found, err := m.cloudIdentity(ctx)
	if err != nil {
		return err
	}
	doc, err := m.controller.cluster()
	if err == nil && found != doc.Cloud {
		err = errors.New("this node reaches a different cloud from the controller's")
	}
	return err
}

func (m *Model) cloudIdentity(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	cfg, err := Read(m, View.ProviderConfig)
	if err != nil {
		return "", err
	}
	cloud, err := m.controller.providers.Open(ctx, cfg)
	if err != nil {
		return "", err
	}
	if cloud, ok := cloud.(provider.Identified); ok {
		return cloud.Identity(ctx)
	}
	_, err = cloud.Instances(ctx)
	return "", err
}

// CheckCanAddNode refuses a node on another host if that node could not reach the models' machines.
func (c *Controller) CheckCanAddNode(ctx context.Context, remote bool) error {
	own, err := c.ownModel(ctx)
	if err == nil && remote && c.providers.Traits(own.Provider).SharesHost {
		return invalid("the machines of the %s cloud are on the controller's host, so its nodes must be too",
			own.Provider)
	}
	return err
}

// PrepareForPeers creates what all nodes must agree on, and a single node did not need: the key for secrets,
// and the identity of the cloud.
func (c *Controller) PrepareForPeers(ctx context.Context) error {
	if err := c.vault.EnsureKey(); err != nil {
		return err
	}
	var identity *string
	err := c.eachModel(ctx, func(m *Model) error {
		found, err := m.cloudIdentity(ctx)
		if err == nil && identity != nil && found != *identity {
			err = invalid("the controller's models are not all on the same cloud")
		}
		identity = &found
		return err
	})
	if err != nil || identity == nil {
		return err
	}
	return c.editCluster(ctx, func(_ *store.Reader, doc *clusterDoc) error {
		doc.Cloud = *identity
		return nil
	})
}

// eachModel calls do for every model. It skips a model that is removed meanwhile.
func (c *Controller) eachModel(ctx context.Context, do func(*Model) error) error {
	all, err := c.Models(ctx)
	for _, summary := range all {
		if err := do(c.model(summary.UUID)); err != nil && !errors.Is(err, rpc.ModelNotFound) {
			return fmt.Errorf("model %q: %w", summary.Name, err)
		}
	}
	return err
}
