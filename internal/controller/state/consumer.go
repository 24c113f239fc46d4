package state

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// A consumer's record is kept after its link ends, so that a consumer that was offline gets a definite answer.
var consumers = store.NewKind[consumerDoc]("consumer") // by link

// consumerDoc is the offer's end of a link.
type consumerDoc struct {
	PasswordHash string `json:"password-hash"`
	Offer        string `json:"offer,omitempty"`      // empty once the link has ended
	ModelUUID    string `json:"model-uuid,omitempty"` // the first model that used the credential

	// Accepted lists the consumer's relations that have been created in this model, so that a relation that is
	// removed here is not created again.
	Accepted []int `json:"accepted,omitempty"`
}

// AddConsumer creates a credential with which one model can use one offer.
func (t *Txn) AddConsumer(name string) (params.OfferDetails, params.Macaroon, error) {
	t.MarkAddition()
	offer, err := t.offer(name)
	if err != nil {
		return params.OfferDetails{}, params.Macaroon{}, err
	}
	details := t.offerDetails(offer)
	var signature [32]byte // Juju's Go client drops a macaroon whose signature has another length
	rand.Read(signature[:])
	credential := params.Macaroon{
		Name: remoteName(rand.Text()), Password: hex.EncodeToString(signature[:]), Location: details.URL,
		Caveats: []struct{}{},
	}
	consumers.Put(t, credential.Name, consumerDoc{PasswordHash: HashAgentPassword(credential.Password), Offer: name})
	links.Put(t, credential.Name, linkDoc{})
	return details, credential, nil
}

func (t *Txn) revokeConsumer(link string) {
	old := consumers.Value(t, link)
	consumers.Put(t, link, consumerDoc{PasswordHash: old.PasswordHash, ModelUUID: old.ModelUUID})
	t.endLink(link)
}

// consumer returns rpc.Dead only if a record says that the link has ended. A missing record is no proof,
// because a model that has migrated away has no records at all.
func (v View) consumer(link string) (consumerDoc, error) {
	consumer, err := find(v, consumers, "consumer", link)
	if err == nil && consumer.Offer == "" {
		err = fmt.Errorf("the link to the offer is %w", rpc.Dead)
	}
	return consumer, err
}

func (m *Model) authenticateConsumer(link, password string) error {
	_, err := Read(m, func(v View) (consumerDoc, error) {
		if !passwordMatches(consumers.Value(v, link).PasswordHash, password) {
			return consumerDoc{}, errBadLogin
		}
		return v.consumer(link)
	})
	return err
}

// OfferSide returns what an offer shows one of its consumers.
func (v View) OfferSide(link string) (api.Side, error) {
	// This error makes the consumer log in again, and that login is redirected if the model has moved.
	if v.frozen() {
		return api.Side{}, fmt.Errorf("the offer's model is %w while it migrates", rpc.Frozen)
	}
	return v.offerSide(link)
}

func (v View) offerSide(link string) (api.Side, error) {
	consumer, err := v.consumer(link)
	if err != nil {
		return api.Side{}, err
	}
	offer := offers.Value(v, consumer.Offer)
	everyone := func(string) bool { return true }
	status := statusView{View: v, connected: everyone}.application(applications.Value(v, offer.Application)).Status

	side, err := v.side(link)
	if !v.firewallCaughtUp() { // so that `plenum wait` in the consumer lasts until the ports are open
		side.Handled = 0
	}
	side.Status = api.Status{Code: api.StatusCode(status.Status), Message: status.Info, Since: status.Since}
	side.Endpoints, side.Refused = v.offeredEndpoints(offer), links.Value(v, link).Refused
	for _, id := range consumer.Accepted {
		if _, alive := side.Relations[id]; !alive {
			side.Ended = append(side.Ended, id)
		}
	}
	return side, err
}

// ReceiveFromConsumer updates an offer's relations to match the side that a consumer has sent.
func (t *Txn) ReceiveFromConsumer(link string, side api.Side) error {
	consumer, err := t.consumer(link)
	switch {
	case err != nil:
		return err
	case !names.IsValidModel(side.ModelUUID):
		return invalid("%q is not the UUID of a model", side.ModelUUID)
	case consumer.ModelUUID != "" && consumer.ModelUUID != side.ModelUUID:
		return invalid("another model uses this credential; consume the offer again")
	case side.Leaving:
		t.revokeConsumer(link)
		return nil
	}
	if latest, err := t.receive(link, side); !latest {
		return err
	}

	// Remove old relations first, so that they do not count against an endpoint's limit.
	for _, r := range t.linkedRelations(link) {
		if _, wanted := side.Relations[r.sharedID()]; !wanted {
			t.destroyRelation(r.relationDoc)
		}
	}
	accepted, refused := []int{}, map[int]string{}
	for _, id := range slices.Sorted(maps.Keys(side.Relations)) {
		if !slices.Contains(consumer.Accepted, id) {
			if err := t.acceptRelation(link, id, side.Relations[id]); err != nil {
				refused[id] = err.Error()
				continue
			}
		}
		accepted = append(accepted, id)
	}
	consumer.ModelUUID, consumer.Accepted = side.ModelUUID, accepted
	consumers.Put(t, link, consumer)
	links.Edit(t, link, func(l *linkDoc) { l.Refused = refused })

	for _, r := range t.linkedRelations(link) {
		if r.Life != api.Alive {
			continue
		}
		half := side.Relations[r.sharedID()]
		if err := t.setSources(r, half.Sources); err != nil {
			return err
		}
		if err := t.copyRemoteSide(r, half); err != nil {
			return err
		}
	}
	return nil
}

// acceptRelation creates a relation that a consumer asks for. It writes nothing if it fails.
func (t *Txn) acceptRelation(link string, id int, half api.RelationSide) error {
	offer := offers.Value(t, consumers.Value(t, link).Offer)
	if !slices.Contains(offer.Endpoints, half.Across) {
		return fmt.Errorf("it has no endpoint %q", half.Across)
	}
	own, err := t.endpoints(offer.Application + ":" + half.Across)
	if err != nil {
		return err
	}
	// The name is the same for all relations of one consuming application, and is unique to that application.
	sum := sha256.Sum256([]byte(link + "/" + half.Application))
	local, remote := own[0], endpoint{
		Application: remoteName(base32.StdEncoding.EncodeToString(sum[:15])),
		Endpoint:    localEndpoint(half.Endpoint), Remote: &remoteEnd{Link: link, Relation: &id},
	}
	requirer, provider := remote, local
	if local.Role == charm.RoleRequirer {
		requirer, provider = local, remote
	}
	if !charm.IsEndpointName(remote.Name) || remote.Interface != local.Interface ||
		requirer.Role != charm.RoleRequirer || provider.Role != charm.RoleProvider {
		return fmt.Errorf("its endpoint %q does not fit %q", local.Name, remote.Name)
	}
	count := 0
	for _, r := range t.relationsOf(applications.Value(t, offer.Application)) {
		if e, _ := r.sides(offer.Application); e.Name == local.Name && r.Life == api.Alive {
			count++
		}
	}
	if local.Limit > 0 && count >= local.Limit {
		return fmt.Errorf("its endpoint %q has reached its limit of %d relations", local.Name, local.Limit)
	}
	t.addRelation(requirer, provider)
	return nil
}

func (t *Txn) setSources(r linked, cidrs []string) error {
	sources, err := canonicalCIDRs(cidrs)
	if err == nil && !slices.Equal(sources, r.remote.Remote.Sources) {
		r.remote.Remote.Sources = sources
		relations.Put(t, r.id(), r.relationDoc)
		t.stampFirewall()
	}
	return err
}
