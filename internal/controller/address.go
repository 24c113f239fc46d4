package controller

import (
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/plenum-agents/plenum/internal/controller/apiserver"
)

const (
	defaultPort = 17070
	loopback    = "127.0.0.1"

	// claimTime is the longest that a new controller takes to listen on its port.
	claimTime = time.Minute
)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// apiAddresses returns the addresses of a new controller: host, if one is given, and loopback, which works even
// if the network changes. For a bridged provider it also returns a listen address for all interfaces.
func apiAddresses(host, wantedPort string, bridged bool) (addresses []string, listen string, err error) {
	hosts := []string{loopback}
	switch ip := net.ParseIP(host); {
	case host == "", host == "localhost", ip.IsLoopback():
	case ip.IsUnspecified(), ip == nil && !hostName.MatchString(host):
		return nil, "", fmt.Errorf("invalid api-address %q: "+
			"expected the name or IP address by which other hosts reach this one, with no port", host)
	default:
		hosts = []string{host, loopback}
	}
	host = hosts[0]
	if bridged {
		host = ""
	}
	port, err := freePort(host, wantedPort)
	if err != nil {
		return nil, "", err
	}
	for _, host := range hosts {
		addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(port)))
	}
	if bridged {
		listen = ":" + strconv.Itoa(port)
	}
	return addresses, listen, nil
}

// freePort returns the wanted port, if it is free. An empty port prefers the default, and 0 means any port.
func freePort(host, wanted string) (port int, err error) {
	port = defaultPort
	if wanted != "" {
		if port, err = strconv.Atoi(wanted); err != nil || port < 0 || port > 65535 {
			return 0, fmt.Errorf("invalid api-port %q: expected a number from 0 to 65535", wanted)
		}
	}
	fixed := wanted != "" && port != 0
	for range 100 {
		if port == 0 {
			// Stay below the kernel's ephemeral ports, so that no connection takes this port during a restart.
			port = 20000 + rand.IntN(12000)
		}
		// Claim the port first, so that no probe makes it seem taken to its claimant. A port that was asked for by
		// number is tried even so, since an earlier attempt of this process may hold the claim.
		if err = claimPort(port); err == nil || fixed {
			err = probePort(host, port)
		}
		if err == nil {
			return port, nil
		}
		port = 0
		if fixed {
			break
		}
	}
	return 0, fmt.Errorf("cannot find a port for the API: %w", err)
}

func probePort(host string, port int) error {
	listener, err := net.Listen("tcp", apiserver.ListenAddress(net.JoinHostPort(host, strconv.Itoa(port))))
	if err != nil {
		return err
	}
	return listener.Close()
}

// claimPort keeps simultaneous bootstraps from choosing the same port, which stays free until a controller has
// started. The claim is an abstract socket, which every process on the host sees, and it ends with this process.
func claimPort(port int) error {
	claim, err := net.Listen("unix", fmt.Sprint("@plenum-port-", port))
	if err == nil {
		time.AfterFunc(claimTime, func() { claim.Close() })
	}
	return err
}
