package controller

import (
	"net"
	"slices"
	"strings"
	"testing"
)

func TestAPIAddresses(t *testing.T) {
	for _, host := range []string{"", "localhost", "::1"} {
		addresses, _, err := apiAddresses(host, "0", false)
		if err != nil {
			t.Fatal(err)
		}
		if _, port, _ := net.SplitHostPort(addresses[0]); !slices.Equal(addresses, []string{"127.0.0.1:" + port}) {
			t.Errorf("%q gives %q", host, addresses)
		}
	}
	for _, host := range []string{"0.0.0.0", "host:17070", "a b", "https://host"} {
		if _, _, err := apiAddresses(host, "0", false); err == nil ||
			!strings.Contains(err.Error(), "invalid api-address") {
			t.Errorf("%q gives %v", host, err)
		}
	}
}

func TestSimultaneousBootstrapsChooseDifferentPorts(t *testing.T) {
	chosen := map[int]bool{}
	for range 3 {
		port, err := freePort(loopback, "") // as yet, nothing listens on the earlier ones
		if err != nil || chosen[port] {
			t.Fatalf("after %v, the port is %d, and the error %v", chosen, port, err)
		}
		chosen[port] = true
	}
}
