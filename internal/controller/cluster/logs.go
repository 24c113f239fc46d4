package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// outboxSize bounds the log that is held in memory for a node that is down.
const outboxSize = 16 << 20

type logBatch struct {
	Model    string              `json:"model"`
	Messages []params.LogMessage `json:"messages"`
}

// Log adds messages to a model's log on this node, and queues them for the other nodes.
func (n *Node) Log(model string, messages []params.LogMessage) error {
	if err := n.cfg.Logs.Append(model, messages); err != nil || n.store.Alone() {
		return err
	}
	batch, err := json.Marshal(logBatch{model, messages})
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, box := range n.outboxes {
		box.add(batch)
	}
	return nil
}

func (n *Node) receiveLogs(_ http.ResponseWriter, r *http.Request) error {
	for batches := json.NewDecoder(r.Body); ; {
		var batch logBatch
		err := batches.Decode(&batch)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = n.cfg.Logs.Append(batch.Model, batch.Messages)
		}
		if err != nil {
			return err
		}
	}
}

// outbox holds the batches that have not been sent to one peer. When it is full, it drops the oldest.
type outbox struct {
	close  context.CancelFunc
	filled chan struct{}

	mu      sync.Mutex
	batches [][]byte
	size    int
}

func (o *outbox) add(batch []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.batches, o.size = append(o.batches, batch), o.size+len(batch)
	for o.size > outboxSize {
		o.batches, o.size = o.batches[1:], o.size-len(o.batches[0])
	}
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

func (o *outbox) take() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	all := bytes.Join(o.batches, nil)
	o.batches, o.size = nil, 0
	return all
}

// reconcileOutboxes gives each peer an outbox and a goroutine that sends from it, and closes those of removed peers.
func (n *Node) reconcileOutboxes(ctx context.Context, wg *sync.WaitGroup, peers []params.NodeStatus) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, box := range n.outboxes {
		if !slices.ContainsFunc(peers, func(peer params.NodeStatus) bool { return peer.ID == id }) {
			box.close()
			delete(n.outboxes, id)
		}
	}
	for _, peer := range peers {
		if n.outboxes[peer.ID] == nil {
			ctx, cancel := context.WithCancel(ctx)
			box := &outbox{close: cancel, filled: make(chan struct{}, 1)}
			n.outboxes[peer.ID] = box
			wg.Go(func() { n.sendLogs(ctx, peer.Node, box) })
		}
	}
}

func (n *Node) sendLogs(ctx context.Context, to params.Node, box *outbox) {
	for {
		select {
		case <-box.filled:
		case <-ctx.Done():
			return
		}
		batches := box.take()
		for n.call(ctx, to, http.MethodPost, "/logs", bytes.NewReader(batches), nil) != nil {
			if sleep.For(ctx, time.Second) != nil {
				return
			}
		}
	}
}
