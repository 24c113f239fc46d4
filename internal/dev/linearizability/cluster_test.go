package linearizability

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/pki"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

const (
	nodeCount = 3

	// patience bounds each wait for something that must happen.
	patience = 2 * time.Minute
	// retryDelay is the pause after a call has failed.
	retryDelay = 20 * time.Millisecond
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually calls try until it succeeds.
func eventually(t *testing.T, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for tick := time.Tick(retryDelay); ; <-tick {
		err := try(ctx)
		if err == nil {
			return
		} else if ctx.Err() != nil {
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}

type cluster struct {
	network
	nodes  [nodeCount]*process
	rounds int // how many have begun
}

// process is a node, as the test sees it.
type process struct {
	config nodeConfig
	log    string
	client *http.Client
	cmd    *exec.Cmd // nil while the node is down
}

// newCluster grows a cluster as enable-ha does: the second and third nodes join as learners, and are promoted.
func newCluster(t *testing.T) *cluster {
	dir, err := os.MkdirTemp("", "plenum") // the path of a socket must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	ca, err := pki.New("test")
	must(t, err)
	caFile := filepath.Join(dir, "ca.pem")
	must(t, os.WriteFile(caFile, ca.CACert, 0o600))

	c := &cluster{network: network{healed: make(chan struct{})}}
	for i := range c.nodes {
		path := filepath.Join(dir, strconv.Itoa(i))
		c.nodes[i] = newProcess(t, path, caFile)
		cert, err := pki.NewPeer(ca.CACert, ca.CAKey)
		must(t, errors.Join(err, os.WriteFile(c.nodes[i].config.CertFile, cert, 0o600)))
		c.configs[i], err = pki.PeerConfig(c.nodes[i].config.CertFile, string(ca.CACert))
		must(t, err)
	}
	members := map[string]string{}
	for i, n := range c.nodes {
		listen := freeAddress(t)
		n.config.Peering = store.Peering{Node: strconv.Itoa(i), Listen: listen, Address: c.proxy(t, i, listen)}
		members[n.config.Peering.Node] = n.config.Peering.Address
	}

	first, others := c.nodes[0], c.nodes[1:]
	changeMembers := func(path string) {
		for _, n := range others {
			eventually(t, func(ctx context.Context) error {
				_, err := post[struct{}](ctx, first, path, n.config.Peering.Address)
				return err
			})
		}
	}
	first.start(t)
	changeMembers("/add")
	for _, n := range others {
		n.config.Peering.Join = members
		n.start(t)
		n.config.Peering.Join = nil
	}
	changeMembers("/promote")
	return c
}

// freeAddress stays below the kernel's ephemeral ports, so that no connection takes the port while its node is down.
// It also stays below the ports that the controllers of other tests choose.
func freeAddress(t *testing.T) (address string) {
	eventually(t, func(context.Context) error {
		address = fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(7000))
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}

// leader returns the node that leads, once only one node thinks that it does.
func (c *cluster) leader(t *testing.T) int {
	var leaders []int
	eventually(t, func(ctx context.Context) error {
		leaders = nil
		for i, n := range c.nodes {
			if leads, err := post[bool](ctx, n, "/leads", struct{}{}); err != nil {
				return err
			} else if leads {
				leaders = append(leaders, i)
			}
		}
		if len(leaders) != 1 {
			return fmt.Errorf("the leaders are %v", leaders)
		}
		return nil
	})
	return leaders[0]
}

func newProcess(t *testing.T, path, caFile string) *process {
	p := &process{
		config: nodeConfig{StoreDir: path, Socket: path + ".socket", CertFile: path + ".pem", CAFile: caFile},
		log:    path + ".log",
	}
	p.client = &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 4 * clientsPerNode,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", p.config.Socket)
		},
	}}
	t.Cleanup(func() {
		p.kill(t)
		text, _ := os.ReadFile(p.log)
		if t.Failed() || bytes.Contains(text, []byte("DATA RACE")) {
			t.Errorf("the log of node %s ends:\n%s", p.config.Peering.Node, text[max(0, len(text)-8<<10):])
		}
	})
	return p
}

func (p *process) start(t *testing.T) {
	program, err := os.Executable()
	must(t, err)
	config, err := json.Marshal(p.config)
	must(t, err)
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	defer log.Close()
	cmd := exec.Command(program)
	cmd.Env, cmd.Stderr = append(os.Environ(), nodeVariable+"="+string(config)), log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	p.cmd = cmd
}

func (p *process) kill(t *testing.T) {
	if p.cmd == nil {
		return
	}
	_ = p.cmd.Process.Kill() // Wait tells whether the node had ended by itself
	if err := p.cmd.Wait(); p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Errorf("node %s has crashed: %v", p.config.Peering.Node, err)
	}
	p.cmd = nil
}

func (p *process) signal(t *testing.T, signal syscall.Signal) { must(t, p.cmd.Process.Signal(signal)) }

// post makes one request. The HTTP client does not repeat a POST that it may have sent.
func post[R, P any](ctx context.Context, p *process, path string, args P) (result R, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://node"+path, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return result, err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return result, err
	}
	if resp.StatusCode != http.StatusOK {
		return result, fmt.Errorf("node %s: %s", p.config.Peering.Node, bytes.TrimSpace(body))
	}
	err = json.Unmarshal(body, &result)
	return result, err
}
