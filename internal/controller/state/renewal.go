package state

import (
	"context"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// renewals is a singleton that holds the user's latest request for new certificates. The certificates themselves
// are files on each node, because a node needs them to reach the store.
var renewals = store.NewKind[renewalDoc]("certificate-renewal")

type renewalDoc struct {
	Request int                       `json:"request"`           // counts the requests
	Answers map[string]params.Renewal `json:"answers,omitempty"` // by node
}

// RequestRenewal asks every node to replace its certificates.
func (c *Controller) RequestRenewal(ctx context.Context) error {
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		renewals.Put(w, singleton, renewalDoc{Request: renewals.Value(r, singleton).Request + 1})
		return nil
	})
}

// AwaitRenewalRequest waits until there is a request that this node has not carried out, and returns its number.
func (c *Controller) AwaitRenewalRequest(ctx context.Context) (request int, err error) {
	err = c.records.Await(ctx, func(r *store.Reader) (bool, error) {
		doc := renewals.Value(r, singleton)
		request = doc.Request
		return request > 0 && doc.Answers[c.store.Node()].Expires.IsZero(), nil
	})
	return request, err
}

// AnswerRenewal records when this node's new certificates expire, or else why it has none. It does nothing if there
// has been a later request, which the node has yet to carry out.
func (c *Controller) AnswerRenewal(ctx context.Context, request int, expires time.Time, failure error) error {
	answer := params.Renewal{Node: c.store.Node(), Expires: expires}
	if failure != nil {
		answer = params.Renewal{Node: c.store.Node(), Error: failure.Error()}
	}
	return c.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		doc := renewals.Value(r, singleton)
		if doc.Request != request {
			return nil
		}
		if doc.Answers == nil {
			doc.Answers = map[string]params.Renewal{}
		}
		doc.Answers[answer.Node] = answer
		renewals.Put(w, singleton, doc)
		return nil
	})
}

// PollRenewal returns each node's answer to the latest request, or an rpc.Later while a node that is up owes one.
func (c *Controller) PollRenewal(ctx context.Context) (answers []params.Renewal, err error) {
	err = polling(c.records)(ctx, func(r *store.Reader) (bool, error) {
		doc := renewals.Value(r, singleton)
		if doc.Request == 0 {
			return false, invalid("no renewal of the certificates has been requested")
		}
		for _, node := range nodeStatuses(r) {
			answer, answered := doc.Answers[node.ID]
			if node.Up && !answered {
				return false, nil
			}
			answer.Node = node.ID
			answers = append(answers, answer)
		}
		return true, nil
	})
	return answers, err
}
