package controller

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/dev/damage"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

var testCounts = store.NewKind[int]("test-count")

// site is a cloud as one node finds it.
type site struct {
	provider.Cloud
	identity atomic.Value // a string, which is empty while it cannot be reached
}

func (*site) Validate(provider.Config, *provider.Config) error                { return nil }
func (*site) Traits() provider.Traits                                         { return provider.Traits{} }
func (s *site) Open(context.Context, provider.Config) (provider.Cloud, error) { return s, nil }

func (s *site) Identity(context.Context) (string, error) {
	if identity := s.identity.Load().(string); identity != "" {
		return identity, nil
	}
	return "", errors.New("no route")
}

// testNode is a node's store and state, with no API.
type testNode struct {
	caCert string

	*state.Controller
	dir  Dir
	site *site
	stop func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for tick := time.Tick(10 * time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// background runs a worker until stop is called or the test ends.
func background(t *testing.T, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { run(ctx) })
	stop = func() { cancel(); wg.Wait() }
	t.Cleanup(stop)
	return stop
}

var quiet = loggo.NewContext(loggo.CRITICAL).GetLogger("test")

func newNode(t *testing.T) *testNode {
	n := &testNode{dir: Dir(t.TempDir()), site: &site{}}
	n.site.identity.Store("ours")
	return n
}

func (n *testNode) start(t *testing.T) {
	t.Helper()
	opened, failed := make(chan *state.Controller, 1), make(chan error, 1)
	n.stop = background(t, func(ctx context.Context) {
		failed <- RunState(ctx, StateConfig{
			Dir: n.dir, Providers: provider.Registry{"site": n.site}, Logger: quiet, CACert: n.caCert,
		}, func(c *state.Controller) { opened <- c })
	})
	select {
	case n.Controller = <-opened:
	case err := <-failed:
		t.Fatal(err)
	}
}

// retry is for a change that an election may cut short.
func retry(t *testing.T, change func() error) {
	for {
		if err := change(); !errors.Is(err, store.ErrUnavailable) {
			if err != nil {
				t.Error(err)
			}
			return
		}
	}
}

func (n *testNode) count(t *testing.T) (count int) {
	retry(t, func() error { return n.Store().Sync(t.Context()) })
	_ = n.Store().Partition("test").View(func(r *store.Reader) error { count = testCounts.Value(r, "n"); return nil })
	return count
}

func (n *testNode) increment(ctx context.Context) (count int, err error) {
	err = n.Store().Partition("test").Update(ctx, func(r *store.Reader, w *store.Writer) error {
		count = testCounts.Value(r, "n") + 1
		testCounts.Put(w, "n", count)
		return nil
	})
	return count, err
}

// newCluster grows a controller that has run for so long that its log no longer has its beginning.
func newCluster(t *testing.T) (nodes []*testNode, made params.Bootstrapped) {
	first, ctx := newNode(t), t.Context()
	made, err := first.dir.Create(params.Bootstrap{
		Provider: "site", Settings: map[string]string{"api-port": "0"},
	}, provider.Registry{"site": first.site})
	must(t, err)
	first.start(t)
	var writers sync.WaitGroup
	for i := range 100 {
		writers.Go(func() {
			for range 25 {
				retry(t, func() error {
					old := first.Store().Partition("old/" + strconv.Itoa(i))
					return old.Update(ctx, func(_ *store.Reader, w *store.Writer) error {
						testCounts.Edit(w, "n", func(n *int) { *n++ })
						return nil
					})
				})
			}
		})
	}
	writers.Wait()
	must(t, errors.Join(first.PrepareForPeers(ctx), first.dir.OpenToPeers(made.Addresses[0], made.CACert)))
	first.stop()
	first.start(t)
	keys, err := first.dir.Keys()
	must(t, err)

	nodes = []*testNode{first}
	for range 2 {
		n := newNode(t)
		id, err := first.NewNodeID(ctx)
		must(t, err)
		addresses, _, err := apiAddresses("", "0", false)
		must(t, err)
		peering, err := newPeering(id, addresses[0])
		must(t, err)
		applicant := params.Applicant{
			Node: params.Node{ID: id, Addresses: addresses, Peer: peering.Address}, Version: "0.0.1",
		}
		if _, err := first.AdmitNode(ctx, applicant); !errors.Is(err, rpc.NotValid) {
			t.Fatalf("a node of another version got %v", err)
		}
		applicant.Version = version.Current
		peering.Join, err = first.AdmitNode(ctx, applicant)
		must(t, errors.Join(err, n.dir.writePeering(peering)))
		for name, key := range keys {
			must(t, os.WriteFile(n.dir.path(name), key, 0o600))
		}
		n.start(t)
		retry(t, func() error { return first.PromoteNode(ctx, applicant.Node) })
		nodes = append(nodes, n)
	}
	return nodes, made
}

func TestThreeNodes(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out the cluster, which waits for elections")
	}
	t.Parallel()
	nodes, made := newCluster(t)
	t.Run("a peer needs the peer certificate", func(t *testing.T) { testPeerTLS(t, nodes[0], made.CACert) })
	t.Run("changes are serial", func(t *testing.T) { testSerialChanges(t, nodes) })
	t.Run("a busy node starves no other", func(t *testing.T) { testNoStarvation(t, nodes) })
	t.Run("busy nodes starve no large removal", func(t *testing.T) { testLargeRemoval(t, nodes) })
	t.Run("a model follows its cloud", func(t *testing.T) { testLeases(t, nodes, made.Models[1]) })
	t.Run("a node repairs its copy of the CA certificate", func(t *testing.T) {
		n := nodes[1]
		n.caCert = made.CACert
		damage.Each(t, func(t *testing.T, spoil func(string)) {
			spoil(n.dir.path(caFile))
			must(t, n.dir.repairCAFile(n.caCert))
			if stored, err := os.ReadFile(n.dir.path(caFile)); string(stored) != n.caCert {
				t.Errorf("the file has %q (%v)", stored, err)
			}
		})
		n.stop()
		must(t, damage.Empty.Apply(n.dir.path(caFile)))
		n.start(t)
		retry(t, func() error { _, err := n.increment(t.Context()); return err })
	})
	t.Run("a node that has lost its store stays out", func(t *testing.T) {
		for _, n := range []*testNode{nodes[2], nodes[0]} {
			n.stop()
			must(t, os.RemoveAll(n.dir.path("store")))
			err := RunState(t.Context(), StateConfig{Dir: n.dir, Logger: quiet}, func(c *state.Controller) {
				c.Store().Stop(errors.New("it opened"))
			})
			if !strings.Contains(err.Error(), "is lost") {
				t.Errorf("it ended with %v", err)
			}
		}
	})
}

func testPeerTLS(t *testing.T, n *testNode, caCert string) {
	other, err := pki.New("another controller")
	must(t, err)
	foreign, err := pki.NewPeer(other.CACert, other.CAKey)
	must(t, err)
	foreignFile := t.TempDir() + "/peer.pem"
	must(t, os.WriteFile(foreignFile, foreign, 0o600))
	for file, wanted := range map[string]bool{
		n.dir.PeerCertFile(): true, n.dir.CertFile(): false, foreignFile: false, "": false,
	} {
		config, err := pki.PeerConfig(cmp.Or(file, n.dir.PeerCertFile()), caCert)
		must(t, err)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if file == "" {
				return &tls.Certificate{}, nil
			}
			return config.GetCertificate(nil)
		}
		client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		resp, err := client.Get("https://" + n.Store().PeerAddress() + "/members")
		if err == nil {
			resp.Body.Close()
		}
		if (err == nil) != wanted {
			t.Errorf("with the certificate %q: %v", file, err)
		}
	}
}

// testSerialChanges has every node add to one count, and read it back through the next.
func testSerialChanges(t *testing.T, nodes []*testNode) {
	var mu sync.Mutex
	acked := map[int]bool{}
	var writers sync.WaitGroup
	for i, n := range nodes {
		writers.Go(func() {
			for range 30 {
				var count int
				retry(t, func() (err error) { count, err = n.increment(t.Context()); return err })
				if seen := nodes[(i+1)%len(nodes)].count(t); seen < count {
					t.Errorf("%d was acknowledged, and then %d was read", count, seen)
				}
				mu.Lock()
				acked[count] = true
				mu.Unlock()
			}
		})
	}
	writers.Wait()
	if len(acked) != 90 {
		t.Errorf("90 changes gave %d different counts", len(acked))
	}
}

func testNoStarvation(t *testing.T, nodes []*testNode) {
	for range 4 { // the first is etcd's leader
		background(t, func(ctx context.Context) {
			for ctx.Err() == nil {
				_, _ = nodes[0].increment(ctx)
			}
		})
	}
	for range 10 {
		tries := 0
		retry(t, func() error {
			return nodes[1].Store().Partition("test").Update(t.Context(), func(_ *store.Reader, w *store.Writer) error {
				// However quick this node is, it loses until the other holds back.
				tries++
				if tries > 20 {
					return errors.New("it has lost 20 times")
				}
				seen := nodes[0].count(t)
				soon, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
				defer cancel()
				_ = nodes[0].Store().Partition("test").Await(soon, func(r *store.Reader) (bool, error) {
					return testCounts.Value(r, "n") > seen, nil
				})
				testCounts.Edit(w, "n", func(n *int) { *n++ })
				return nil
			})
		})
	}
}

// leaseLog is who has run a model's workers.
type leaseLog struct {
	mu      sync.Mutex
	holders []string
	leases  []string
	running int
}

func (l *leaseLog) host(t *testing.T, n *testNode, model params.ModelSummary) (stop func()) {
	var session *store.Session
	retry(t, func() (err error) { session, err = n.Store().BeginSession(t.Context()); return err })
	return background(t, func(ctx context.Context) {
		var keeping sync.WaitGroup
		defer keeping.Wait()
		keeping.Go(func() { _ = session.KeepAlive(ctx) })
		_ = RunModels(ctx, ModelsConfig{
			State: n.Controller, Logger: quiet, CloudCheckPeriod: 50 * time.Millisecond,
			RunModel: func(ctx context.Context, m params.ModelSummary, lease string) error {
				if m == model {
					l.note(func() {
						l.holders, l.leases = append(l.holders, n.Store().Node()), append(l.leases, lease)
						l.running++
					})
					defer l.note(func() { l.running-- })
				}
				<-ctx.Done()
				return nil
			},
		})
	})
}

func (l *leaseLog) note(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *leaseLog) await(t *testing.T, holders ...string) {
	t.Helper()
	var got []string
	eventually(t, fmt.Sprint("the holders were ", holders), func() (done bool) {
		l.note(func() { got, done = slices.Clone(l.holders), len(l.holders) >= len(holders) && l.running == 1 })
		return done
	})
	if !slices.Equal(got, holders) {
		t.Fatalf("the holders were %v, want %v", got, holders)
	}
}

func testLeases(t *testing.T, nodes []*testNode, model params.ModelSummary) {
	var log leaseLog
	nodes[1].site.identity.Store("another")
	log.host(t, nodes[1], model)
	log.host(t, nodes[0], model)
	log.await(t, "0")
	stopLast := log.host(t, nodes[2], model)

	nodes[0].site.identity.Store("")
	log.await(t, "0", "2")
	m, err := nodes[0].Model(model.UUID)
	must(t, err)
	write := func(lease string) error {
		return m.Leased(lease).Change(t.Context(), func(txn *state.Txn) error {
			testCounts.Put(txn, "n", 1)
			return nil
		})
	}
	if err := write(log.leases[0]); !errors.Is(err, rpc.LeaseLost) {
		t.Errorf("a write under the old lease returned %v", err)
	}
	if _, err := m.TakeLease(t.Context()); !errors.Is(err, rpc.LeaseLost) {
		t.Errorf("taking a lease that is held returned %v", err)
	}

	// This one falls silent, so its session has to expire.
	nodes[0].site.identity.Store("ours")
	stopLast()
	log.await(t, "0", "2", "0")
	must(t, write(log.leases[2]))
}
