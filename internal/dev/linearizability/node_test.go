package linearizability

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// nodeVariable holds a nodeConfig as JSON, and makes the test's program run as that node.
const nodeVariable = "PLENUM_TEST_NODE"

type nodeConfig struct {
	StoreDir, Socket string
	CertFile, CAFile string
	Peering          store.Peering
}

func TestMain(m *testing.M) {
	if config := os.Getenv(nodeVariable); config != "" {
		log.Fatal(runNode(config))
	}
	m.Run()
}

func runNode(config string) error {
	var cfg nodeConfig
	if err := json.Unmarshal([]byte(config), &cfg); err != nil {
		return err
	}
	cfg.Peering.CertFile, cfg.Peering.CertName, cfg.Peering.CAFile = cfg.CertFile, pki.PeerName, cfg.CAFile
	storeConfig := store.Config{Dir: cfg.StoreDir, Logger: loggo.GetLogger("store"), Peering: cfg.Peering}
	for {
		ctx, stop := context.WithCancel(context.Background())
		err := store.Run(ctx, storeConfig, func(s *store.Store) error {
			_ = os.Remove(cfg.Socket) // left by a process that was killed
			listener, err := net.Listen("unix", cfg.Socket)
			if err != nil {
				return err
			}
			server := &http.Server{Handler: node{s}.routes(), ReadHeaderTimeout: patience}
			context.AfterFunc(ctx, func() { server.Close() })
			go server.Serve(listener) //nolint:errcheck // it ends with the store
			return nil
		})
		stop()
		log.Printf("the store has stopped, and starts again as it would in a controller: %v", err)
		time.Sleep(100 * time.Millisecond)
	}
}

var (
	registers = store.NewKind[int]("register")

	// receipts holds the answer to each change that was made, by the call's ID. A change writes its own receipt, so
	// the receipts tell afterwards what became of the calls that were never answered.
	receipts = store.NewKind[answer]("receipt")
)

// request is a call on the partitions of one round.
type request struct {
	Round int
	Call  call

	// SkipSync is a deliberate fault.
	SkipSync bool
}

type node struct{ store *store.Store }

func (n node) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/call", handler(n.serve))
	mux.Handle("/receipts", handler(n.receipts))
	mux.Handle("/leads", handler(leads))
	mux.Handle("/add", handler(func(ctx context.Context, address string) (struct{}, error) {
		return struct{}{}, n.store.AddLearner(ctx, address)
	}))
	mux.Handle("/promote", handler(func(ctx context.Context, address string) (struct{}, error) {
		return struct{}{}, n.store.Promote(ctx, address)
	}))
	return mux
}

func handler[P, R any](serve func(context.Context, P) (R, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var args P
		var result R
		err := json.NewDecoder(r.Body).Decode(&args)
		if err == nil {
			result, err = serve(r.Context(), args)
		}
		if err == nil {
			err = json.NewEncoder(w).Encode(result)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

func (n node) partition(round, index int) *store.Partition {
	return n.store.Partition(fmt.Sprintf("round-%d-%d", round, index))
}

// serve uses the store as the API server does: it calls Sync, and then reads the mirror or makes one change.
func (n node) serve(ctx context.Context, req request) (a answer, err error) {
	if !req.SkipSync {
		if err := n.store.Sync(ctx); err != nil {
			return a, err
		}
	}
	p := n.partition(req.Round, req.Call.Partition)
	switch req.Call.Verb {
	case read:
		err = p.View(func(r *store.Reader) (err error) {
			a.Seen, err = contentOf(r)
			return err
		})
	case await:
		a.Seen, err = awaitChange(ctx, p)
	default:
		err = p.Update(ctx, func(r *store.Reader, w *store.Writer) (err error) {
			a, err = n.edit(req, r, w)
			return err
		})
	}
	if errors.Is(err, errRefused) {
		a.Refused, err = true, nil
	}
	return a, err
}

var errRefused = errors.New("the register is set")

func (n node) edit(req request, r *store.Reader, w *store.Writer) (a answer, err error) {
	if a.Seen, err = contentOf(r); err != nil {
		return a, err
	}
	set := func(register, value int) {
		if value == 0 {
			registers.Delete(w, strconv.Itoa(register))
		} else {
			registers.Put(w, strconv.Itoa(register), value)
		}
	}
	c, old := req.Call, a.Seen.Registers
	switch c.Verb {
	case put, create:
		set(c.Register, c.ID)
		if c.Verb == create && old[c.Register] != 0 {
			return a, errRefused
		}
	case remove:
		set(c.Register, 0)
		if old[c.Register] == 0 {
			return a, nil
		}
	case swap:
		set(c.Register, old[c.nextRegister()])
		set(c.nextRegister(), old[c.Register])
	case fetch:
		a.Consulted, err = contentOf(w.Consult(n.partition(req.Round, c.otherPartition())))
		set(c.Register, a.Consulted.Registers[c.Register])
	default:
		return a, fmt.Errorf("%q is not a change", c.Verb)
	}
	receipts.Put(w, strconv.Itoa(c.ID), a)
	return a, err
}

func contentOf(r *store.Reader) (c content, err error) {
	for i := range c.Registers {
		c.Registers[i] = registers.Value(r, strconv.Itoa(i))
	}
	c.Revision, err = r.LastRevision()
	return c, err
}

// awaitChange gives up soon, because every client may be waiting.
func awaitChange(ctx context.Context, p *store.Partition) (now content, err error) {
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	var first *content
	err = p.Await(ctx, func(r *store.Reader) (_ bool, err error) {
		now, err = contentOf(r)
		if first == nil {
			first = new(now)
		}
		return now.Registers != first.Registers, err
	})
	return now, err
}

func (n node) receipts(ctx context.Context, round int) (map[string]answer, error) {
	all, err := map[string]answer{}, n.store.Sync(ctx)
	for i := range partitionCount {
		err = errors.Join(err, n.partition(round, i).View(func(r *store.Reader) error {
			maps.Insert(all, receipts.All(r))
			return nil
		}))
	}
	return all, err
}

// leads reports whether this node is etcd's leader. The store does not say, but etcd's metrics do.
func leads(context.Context, struct{}) (bool, error) {
	families, err := prometheus.DefaultGatherer.Gather()
	for _, family := range families {
		if family.GetName() == "etcd_server_is_leader" {
			return family.GetMetric()[0].GetGauge().GetValue() == 1, nil
		}
	}
	return false, errors.Join(errors.New("etcd has no metric for its leader"), err)
}
