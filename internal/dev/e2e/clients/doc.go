// Package clients has the tests in which Juju's own Python clients, unmodified, drive Plenum.
// Each Go test starts the controllers, and leaves the rest to pytest.
package clients
