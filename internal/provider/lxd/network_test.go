package lxd

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"testing"
)

func TestPickSubnet(t *testing.T) {
	pick := func(routes ...string) (netip.Prefix, error) {
		table := "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"
		for _, route := range routes {
			prefix := netip.MustParsePrefix(route)
			mask := binary.BigEndian.AppendUint32(nil, ^uint32(0)<<(32-prefix.Bits()))
			table += fmt.Sprintf("eth0\t%08X\t00000000\t0001\t0\t0\t0\t%08X\t0\t0\t0\n",
				binary.NativeEndian.Uint32(prefix.Addr().AsSlice()), binary.NativeEndian.Uint32(mask))
		}
		return pickSubnet("model", parseRoutes(table))
	}
	first, _ := pick()
	for _, test := range []struct {
		routes []string
		within string
	}{
		{[]string{"0.0.0.0/0", "0.0.0.0/1", "128.0.0.0/1"}, first.String()},
		{[]string{first.Masked().String()}, "10.0.0.0/8"},
		{[]string{"10.0.0.0/8", "172.16.0.0/13"}, "172.24.0.0/13"},
		{[]string{"10.0.0.0/8", "172.16.0.0/12"}, "192.168.0.0/16"},
	} {
		got, err := pick(test.routes...)
		if err != nil || !netip.MustParsePrefix(test.within).Contains(got.Addr()) ||
			got.Masked().String() == test.routes[0] {
			t.Errorf("with routes to %v: got %v, %v; want a free subnet in %s", test.routes, got, err, test.within)
		}
	}
	if got, err := pick("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"); err == nil {
		t.Errorf("with no room: got %v", got)
	}
}
