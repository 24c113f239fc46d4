package linearizability

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	// clientsPerNode is enough for changes to share a batch.
	clientsPerNode = 4

	// callPeriod paces each client, because the checker's memory grows with the square of a history's length.
	callPeriod = 10 * time.Millisecond
)

// history records the calls of one round. Each round has its own partitions, so it starts from an empty store.
type history struct {
	cluster *cluster
	round   int
	began   time.Time

	lastID, lastClient atomic.Int64
	changes            [nodeCount]atomic.Int64 // how many changes each node has answered

	mu         sync.Mutex
	answered   []porcupine.Operation
	unanswered []porcupine.Operation // only changes, since a read without an answer says nothing
}

func (c *cluster) newHistory() *history {
	c.rounds++
	return &history{cluster: c, round: c.rounds, began: time.Now()}
}

func (h *history) now() int64 { return int64(time.Since(h.began)) }

// do makes a call, and records it.
func (h *history) do(ctx context.Context, client, node int, req request) error {
	req.Round, req.Call.ID = h.round, int(h.lastID.Add(1))
	start := h.now()
	a, err := post[answer](ctx, h.cluster.nodes[node], "/call", req)
	op := porcupine.Operation{ClientId: client, Input: req.Call, Call: start, Output: a, Return: h.now()}

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil:
		h.answered = append(h.answered, op)
		if req.Call.writes() {
			h.changes[node].Add(1)
		}
	case req.Call.writes():
		h.unanswered = append(h.unanswered, op)
	}
	return err
}

// insist repeats a call until it is answered.
func (h *history) insist(t *testing.T, node int, req request) {
	t.Helper()
	eventually(t, func(ctx context.Context) error { return h.do(ctx, 0, node, req) })
}

// startClients has new clients make random calls to a node. stop cancels the calls that are under way.
func (h *history) startClients(t *testing.T, random *rand.Rand, node int) (stop func()) {
	verbs := []verb{read, read, read, await, put, put, create, remove, swap, fetch}
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for range clientsPerNode {
		client, random := int(h.lastClient.Add(1)), rand.New(rand.NewPCG(random.Uint64(), 0))
		clients.Go(func() {
			for tick := time.Tick(callPeriod); ctx.Err() == nil; <-tick {
				c := call{
					Verb:      verbs[random.IntN(len(verbs))],
					Partition: random.IntN(partitionCount), Register: random.IntN(registerCount),
				}
				_ = h.do(ctx, client, node, request{Call: c}) // the history has the failure
			}
		})
	}
	stop = func() { cancel(); clients.Wait() }
	t.Cleanup(stop)
	return stop
}

// awaitChanges waits until each of the nodes has answered count more changes.
func (h *history) awaitChanges(t *testing.T, count int, nodes ...int) {
	t.Helper()
	wanted := map[int]int64{}
	for _, node := range nodes {
		wanted[node] = h.changes[node].Load() + int64(count)
	}
	for node, total := range wanted {
		// Only a node that has stopped answering fails the test, and not a slow one.
		for last := h.changes[node].Load(); last < total; last = h.changes[node].Load() {
			eventually(t, func(context.Context) error {
				if h.changes[node].Load() == last {
					return fmt.Errorf("node %d answers no changes", node)
				}
				return nil
			})
		}
	}
}

// finish reads everything through every node, and returns the whole history. The clients must have stopped.
//
// A change that was never answered may be made at any later time, or never. Trying both for each would take the
// checker exponential time, so the receipts decide. They hide no fault: if a change was seen and then lost with its
// receipt, the history has a read that nothing explains.
func (h *history) finish(t *testing.T) []porcupine.Operation {
	for node := range nodeCount {
		for partition := range partitionCount {
			h.insist(t, node, request{Call: call{Verb: read, Partition: partition}})
		}
	}
	var made map[string]answer
	eventually(t, func(ctx context.Context) (err error) {
		made, err = post[map[string]answer](ctx, h.cluster.nodes[0], "/receipts", h.round)
		return err
	})
	all := h.answered
	for _, op := range h.unanswered {
		if a, found := made[strconv.Itoa(op.Input.(call).ID)]; found {
			op.Output, op.Return = a, h.now()
			all = append(all, op)
		}
	}
	t.Logf("%d calls were answered; %d changes were not, of which %d were made",
		len(h.answered), len(h.unanswered), len(all)-len(h.answered))
	return all
}

// wantLinearizable fails the test with a web page that shows how far the history can be explained.
func wantLinearizable(t *testing.T, operations []porcupine.Operation) {
	t.Helper()
	result := porcupine.CheckOperationsTimeout(model, operations, patience)
	if result == porcupine.Ok {
		return
	}
	_, info := porcupine.CheckOperationsVerbose(model, operations, patience)
	page, err := os.CreateTemp("", "plenum-history-*.html")
	must(t, err)
	defer page.Close()
	must(t, porcupine.Visualize(model, info, page))
	t.Fatalf("the check for linearizability says %s: see %s", result, page.Name())
}
