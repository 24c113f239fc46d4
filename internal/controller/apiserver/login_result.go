package apiserver

import (
	"net"
	"net/netip"
	"strconv"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// loginResult returns the reply to a login that has succeeded.
func (s *server) loginResult(session *facade.Session) (rpc.LoginResult, error) {
	uuid, err := s.State.UUID()
	if err != nil {
		return rpc.LoginResult{}, err
	}
	result := rpc.LoginResult{
		ServerVersion: version.Juju, ControllerTag: names.NewControllerTag(uuid).String(), Facades: session.Facades(),
	}
	if session.Model != nil {
		result.ModelTag = names.NewModelTag(session.Model.UUID).String()
	}
	if session.Tag.Kind() != names.UserTagKind {
		return result, nil
	}
	result.User = &rpc.UserInfo{Identity: session.Tag.String(), ControllerAccess: "superuser"}
	if session.Model != nil {
		result.User.ModelAccess = "admin"
	}
	addresses, err := s.State.Addresses()
	for _, address := range addresses {
		result.Servers = append(result.Servers, []rpc.HostPort{hostPortOf(address)})
	}
	return result, err
}

// hostPortOf gives every address the scope local-cloud, even a loopback address. The juju command forgets an address
// whose scope is local-machine, and could then not connect again.
func hostPortOf(address string) rpc.HostPort {
	host, port, _ := net.SplitHostPort(address) // the store has only valid addresses
	described := rpc.HostPort{Value: host, Type: "hostname", Scope: "local-cloud"}
	described.Port, _ = strconv.Atoi(port)
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		described.Type = "ipv4"
	} else if err == nil {
		described.Type = "ipv6"
	}
	return described
}
