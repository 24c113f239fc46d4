package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent/introspect"
)

// memory is in bytes.
type memory struct{ live, resident float64 }

// weighUnits returns what each of n more units adds to the machine's agent.
func weighUnits(ctx context.Context, m model, n int) (added memory, err error) {
	dirs, _ := filepath.Glob(m.path("home/machines/*/machine-0")) // fails only for a bad pattern
	if len(dirs) != 1 {
		return added, fmt.Errorf("cannot find machine 0 in %s", m.dir)
	}
	agent, err := introspect.Find(dirs[0])
	if err != nil {
		return added, err
	}
	growth := func(name string, weigh func(context.Context, introspect.Info) (float64, error)) (float64, error) {
		before, err := weigh(ctx, agent)
		if err != nil {
			return 0, err
		}
		if err := m.do(ctx, "deploy", m.path("charm"), name, "-n", strconv.Itoa(n), "--to", strings.Repeat("0,", n-1)+"0"); err != nil {
			return 0, err
		}
		after, err := weigh(ctx, agent)
		return (after - before) / float64(n), err
	}
	// Each measure has units of its own, since taking a profile changes the RSS.
	if added.resident, err = growth("resident", resident); err != nil {
		return added, err
	}
	added.live, err = growth("live", live)
	return added, err
}

// resident is the agent's RSS as it stands, with nothing collected for the occasion.
func resident(_ context.Context, agent introspect.Info) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.PID))
	if err != nil {
		return 0, err
	}
	kibibytes, err := number(status, `VmRSS:\s+`)
	return kibibytes * 1024, err
}

// live is the agent's reachable heap and its stacks.
func live(ctx context.Context, agent introspect.Info) (_ float64, err error) {
	var profile []byte
	for range 2 { // it takes two collections to empty a sync.Pool
		if profile, err = heapProfile(ctx, agent.Socket); err != nil {
			return 0, err
		}
	}
	heap, errHeap := number(profile, "# HeapAlloc = ")
	stacks, errStacks := number(profile, "# Stack = ")
	return heap + stacks, errors.Join(errHeap, errStacks)
}

// heapProfile has the agent collect its garbage, and returns a text that ends in its runtime.MemStats.
func heapProfile(ctx context.Context, socket string) ([]byte, error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://agent/debug/pprof/heap?gc=1&debug=1", nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// number returns the one that follows a pattern at the start of a line.
func number(text []byte, pattern string) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + pattern + `(\d+)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("cannot weigh the agent: there is no %q", pattern)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
