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

// modelLease says which node runs a model's workers. It lasts as long as that node's session.
type modelLease struct {
	Holder string `json:"holder"`
	Token  string `json:"token"`

	// Offered lets any node take it that, unlike the holder, can reach the model's cloud.
	Offered bool `json:"offered,omitempty"`
}

// leaseIsFor reports whether this node may take the model's lease, and whether it has to
// reach the cloud for that. Whoever runs the workers at present can do no worse by going on.
func (m *Model) leaseIsFor(v View) (vacant, ifReachable bool) {
	held := modelLeases.Value(v, only)
	if s := m.controller.store; s.Alone() || held.Holder == s.Node() {
		return true, false
	}
	return held.Holder == "" || held.Offered || !v.InSession(held.Holder), true
}

// AwaitLease waits until this node could take the lease, and returns an error if that is
// not to be since it cannot reach the model's cloud.
func (m *Model) AwaitLease(ctx context.Context) error {
	var ifReachable bool
	err := m.Await(ctx, func(v View) (vacant bool, _ error) {
		vacant, ifReachable = m.leaseIsFor(v)
		return vacant, nil
	})
	if err != nil || !ifReachable {
		return err
	}
	return m.CheckCloud(ctx)
}

// TakeLease gives a model's workers to this node, and returns the token that they log
// in with. From then on the writes of any earlier holder are refused.
func (m *Model) TakeLease(ctx context.Context) (token string, err error) {
	token = rand.Text()
	return token, m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		if vacant, _ := m.leaseIsFor(t.View); !vacant {
			return fmt.Errorf("%w: another node was quicker", rpc.LeaseLost)
		}
		modelLeases.Put(t, only, modelLease{Holder: m.controller.store.Node(), Token: token})
		return nil
	})
}

// OfferLease says whether another node may take a [Model.Leased] model's lease.
func (m *Model) OfferLease(ctx context.Context, offered bool) error {
	return m.ChangeEvenIfFrozen(ctx, func(t *Txn) error {
		modelLeases.Edit(t, only, func(l *modelLease) { l.Offered = offered })
		return nil
	})
}

// AwaitLeaseLost waits until another has taken a [Model.Leased] model's lease.
func (m *Model) AwaitLeaseLost(ctx context.Context) error {
	return m.Await(ctx, func(v View) (bool, error) { return modelLeases.Value(v, only).Token != m.lease, nil })
}

// CheckCloud returns an error unless this node reaches the cloud that the model is on.
func (m *Model) CheckCloud(ctx context.Context) error {
	found, err := m.cloudIdentity(ctx)
	if err != nil {
		return err
	}
	doc, err := m.controller.cluster()
	if err == nil && found != doc.Cloud {
		err = errors.New("this node finds another cloud than the controller's")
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

// CheckRoomForNode refuses a node that could be of no use.
func (c *Controller) CheckRoomForNode(ctx context.Context, remote bool) error {
	own, err := c.ownModel(ctx)
	if err == nil && remote && c.providers.Traits(own.Provider).SharesHost {
		return invalid("the machines of the %s cloud are on the controller's host, so its nodes must be too", own.Provider)
	}
	return err
}

// PrepareForPeers fixes what a lone controller has had no need to: the key to its
// secrets, and which cloud is its own.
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

// eachModel passes over a model that is removed meanwhile.
func (c *Controller) eachModel(ctx context.Context, do func(*Model) error) error {
	all, err := c.Models(ctx)
	for _, summary := range all {
		if err := do(c.model(summary.UUID)); err != nil && !errors.Is(err, rpc.ModelNotFound) {
			return fmt.Errorf("model %q: %w", summary.Name, err)
		}
	}
	return err
}
