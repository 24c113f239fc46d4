package rig

import (
	"bytes"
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
	"time"

	"github.com/plenum-agents/plenum/agent/introspect"
)

// Agents finds the running agents whose data directories match a pattern under $PLENUM_HOME.
func (r Rig) Agents(pattern string) ([]Agent, error) {
	dirs, err := filepath.Glob(r.Path("home/" + pattern))
	if len(dirs) == 0 {
		return nil, errors.Join(fmt.Errorf("there is no agent at %s", pattern), err)
	}
	agents := make([]Agent, len(dirs))
	for i, dir := range dirs {
		if agents[i].Info, err = introspect.Find(dir); err != nil {
			return nil, err
		}
	}
	return agents, nil
}

// Agent is a running process of plenumd. Its sizes are in bytes.
type Agent struct{ introspect.Info }

// Resident is the agent's current RSS. It does not force a garbage collection.
func (a Agent) Resident(context.Context) (float64, error) { return a.size("VmRSS") }

// Peak is the highest RSS that the agent has had.
func (a Agent) Peak() (float64, error) { return a.size("VmHWM") }

func (a Agent) size(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.PID))
	if err != nil {
		return 0, err
	}
	kibibytes, err := number(status, field+`:\s+`)
	return kibibytes * 1024, err
}

// Live is the agent's reachable heap and its stacks.
func (a Agent) Live(ctx context.Context) (_ float64, err error) {
	socket := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", a.Socket)
	}
	var profile []byte // a text that ends in the agent's runtime.MemStats
	for range 2 {      // it takes two collections to empty a sync.Pool
		if profile, err = get(ctx, socket, "http://agent/debug/pprof/heap?gc=1&debug=1"); err != nil {
			return 0, err
		}
	}
	heap, errHeap := number(profile, "# HeapAlloc = ")
	stacks, errStacks := number(profile, "# Stack = ")
	return heap + stacks, errors.Join(errHeap, errStacks)
}

// CPU is the processor time that the agent has used.
func (a Agent) CPU() (time.Duration, error) {
	const tick = 10 * time.Millisecond // on every Linux
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", a.PID))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	user, errUser := strconv.Atoi(fields[11])
	system, errSystem := strconv.Atoi(fields[12])
	return time.Duration(user+system) * tick, errors.Join(errUser, errSystem)
}

// Metric returns the value of a series.
func (a Agent) Metric(ctx context.Context, series string) (float64, error) {
	text, err := get(ctx, nil, a.MetricsURL)
	if err != nil {
		return 0, err
	}
	return number(text, regexp.QuoteMeta(series+" "))
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func get(ctx context.Context, dial dialFunc, url string) ([]byte, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: dial}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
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

// number returns the number that follows a pattern at the start of a line.
func number(text []byte, pattern string) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + pattern + `([\d.e+]+)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("the agent reports no %q", pattern)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
