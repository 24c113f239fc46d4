package rpc

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Redirected is the code of a [*Redirect].
const Redirected Code = "redirection required"

// Redirect is the error of any login to a model that has moved to another controller.
type Redirect struct {
	UUID      string   `json:"uuid"`
	Name      string   `json:"name"` // the controller's name in the client that started the migration
	Addresses []string `json:"addresses"`
	CACert    string   `json:"ca-cert"`
}

func (r *Redirect) Error() string {
	return fmt.Sprintf("the model has moved to the controller %q at %s", r.Name, strings.Join(r.Addresses, ", "))
}

// Unwrap returns the redirect as an [*Error], like any other failure that the controller reports.
func (r *Redirect) Unwrap() error { return &Error{Message: r.Error(), Code: Redirected} }

// GetRedirectInfo needs no login, and answers only for a model that has moved.
var GetRedirectInfo = Method[None, *RedirectInfo]{Facade: "Admin", Version: 3, Method: "RedirectInfo"}

// RedirectInfo is a Redirect as Juju's clients read it.
type RedirectInfo struct {
	Servers [][]hostPort `json:"servers"`
	CACert  string       `json:"ca-cert"`
	Tag     string       `json:"controller-tag"`
	Alias   string       `json:"controller-alias"`
}

type hostPort struct {
	Host  string `json:"value"`
	Port  int    `json:"port"`
	Type  string `json:"type"`
	Scope string `json:"scope"`
}

const controllerTagPrefix = "controller-"

// Info returns the redirect as it goes on the wire.
func (r *Redirect) Info() *RedirectInfo {
	var server []hostPort
	for _, address := range r.Addresses {
		host, port, _ := net.SplitHostPort(address) // checked when the migration began
		hp := hostPort{Host: host, Type: "hostname", Scope: "public"}
		hp.Port, _ = strconv.Atoi(port)
		if ip := net.ParseIP(host); ip.To4() != nil {
			hp.Type = "ipv4"
		} else if ip != nil {
			hp.Type = "ipv6"
		}
		server = append(server, hp)
	}
	return &RedirectInfo{
		Servers: [][]hostPort{server}, CACert: r.CACert, Tag: controllerTagPrefix + r.UUID, Alias: r.Name,
	}
}

func (i *RedirectInfo) redirect() *Redirect {
	r := &Redirect{UUID: strings.TrimPrefix(i.Tag, controllerTagPrefix), Name: i.Alias, CACert: i.CACert}
	for _, server := range i.Servers {
		for _, hp := range server {
			r.Addresses = append(r.Addresses, net.JoinHostPort(hp.Host, strconv.Itoa(hp.Port)))
		}
	}
	return r
}
