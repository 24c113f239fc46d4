package charm

import "fmt"

// IsEndpointName reports whether a charm could have an endpoint of that name.
func IsEndpointName(name string) bool { return endpointName.MatchString(name) }

// CheckOffer returns why an endpoint cannot be offered to other models, or nil.
func (m Meta) CheckOffer(name string) error {
	switch e, found := m.Endpoint(name); {
	case !found:
		return fmt.Errorf("endpoint %q not found in the charm %q", name, m.Name)
	case e.Role == RolePeer:
		return fmt.Errorf("the endpoint %q is a peer endpoint, which cannot be offered", name)
	case e.Scope == ScopeContainer:
		return fmt.Errorf("the endpoint %q has container scope, so it cannot be offered to another model", name)
	}
	return nil
}
