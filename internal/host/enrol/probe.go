// Package enrol makes an existing host a controller or a machine, over SSH.
package enrol

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/service"
)

// Facts describe a host.
type Facts struct {
	Resolved remote.SSH // where the client reaches it
	Address  string     // the host's end of the SSH connection
	Base     string     // such as "ubuntu@24.04"
	Hardware provider.Hardware

	// Agents are the agents that are installed on the host.
	Agents []service.Agent
}

// probe is the script that gathers the facts. It changes nothing on the host.
const probe = `root=$1 config=$2 mark=$3
echo "system=$(uname -s)"
echo "arch=$(uname -m)"
echo "cores=$(nproc)"
echo "connection=$SSH_CONNECTION"
while read -r key value _; do [ "$key" != MemTotal: ] || echo "mem=$value"; done </proc/meminfo
for kind in controller machine; do
	[ ! -e "$root/$kind/$config" ] || [ -e "$root/$kind/$mark" ] || echo "$kind=present"
done
for file in /etc/os-release /usr/lib/os-release; do
	[ ! -e $file ] || { . $file; echo "base=${ID:-linux}@${VERSION_ID:-${VERSION_CODENAME:-rolling}}"; break; }
done`

// architectures maps uname's architecture names to Go's, where they differ.
var architectures = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386",
	"armv7l": "arm", "armv8l": "arm", "loongarch64": "loong64",
}

// Probe asks a host about itself, as root.
func Probe(ctx context.Context, host remote.SSH) (Facts, error) {
	output, err := remote.Run(ctx, host, nil, "sh", "-c", probe, "sh",
		service.Root, agent.ConfigFile, service.RemovalMark)
	if err != nil {
		return Facts{}, err
	}
	resolved, err := host.Resolve(ctx)
	if err != nil {
		return Facts{}, err
	}
	return parseFacts(resolved, string(output))
}

func parseFacts(resolved remote.SSH, output string) (Facts, error) {
	values := map[string]string{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = value
	}
	if values["system"] != "Linux" {
		return Facts{}, fmt.Errorf("agents need Linux, but %s reported %.100q", resolved, output)
	}
	f := Facts{Resolved: resolved, Address: resolved.Host, Base: values["base"]}
	f.Hardware.Arch = cmp.Or(architectures[values["arch"]], values["arch"])
	f.Hardware.Cores, _ = strconv.ParseUint(values["cores"], 10, 64) // what is not known is zero
	kib, _ := strconv.ParseUint(values["mem"], 10, 64)
	f.Hardware.Mem = kib / 1024

	// Through a tunnel the host's end is a loopback address, which other hosts cannot reach.
	if ends := strings.Fields(values["connection"]); len(ends) == 4 {
		if ip, err := netip.ParseAddr(ends[2]); err == nil && ip.IsGlobalUnicast() {
			f.Address = ip.String()
		}
	}
	for _, a := range []service.Agent{service.Controller, service.Machine} {
		if values[string(a)] != "" {
			f.Agents = append(f.Agents, a)
		}
	}
	return f, nil
}

// CheckAbsent returns an error if the host has any of the given agents.
func (f Facts) CheckAbsent(agents ...service.Agent) error {
	for _, a := range agents {
		if slices.Contains(f.Agents, a) {
			return a.ErrPresent()
		}
	}
	return nil
}
