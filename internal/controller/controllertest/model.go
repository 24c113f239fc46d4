package controllertest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Files are the files of a charm, by path. All are executable.
type Files map[string]string

// Pack returns the archive of a charm. Unless files say otherwise, it declares only
// its name, and its hooks do nothing.
func (c *Controller) Pack(name string, files ...Files) []byte {
	c.t.Helper()
	dir := c.t.TempDir()
	defaults := Files{"metadata.yaml": "name: " + name + "\n", "dispatch": "#!/bin/sh\n"}
	for _, layer := range append([]Files{defaults}, files...) {
		for path, text := range layer {
			path = filepath.Join(dir, path)
			c.must(os.MkdirAll(filepath.Dir(path), 0o700))
			c.must(os.WriteFile(path, []byte(text), 0o700))
		}
	}
	var archive bytes.Buffer
	_, err := charm.Pack(c.t.Context(), dir, &archive)
	c.must(err)
	return archive.Bytes()
}

// AddCharm uploads what Pack makes, and returns its URL.
func (c *Controller) AddCharm(name string, files ...Files) string {
	c.t.Helper()
	user := c.User()
	defer user.Close()
	body, err := user.HTTP(c.t.Context(), http.MethodPost, "/charms", nil, bytes.NewReader(c.Pack(name, files...)))
	c.must(err)
	defer body.Close()
	var uploaded params.CharmUpload
	c.must(json.NewDecoder(body).Decode(&uploaded))
	return uploaded.URL
}

// Deploy adds an application with a charm of the same name, and then calls AddUnits.
func (c *Controller) Deploy(name string, units int, files ...Files) (added []string) {
	c.t.Helper()
	url := c.AddCharm(name, files...)
	c.Change(func(t *state.Txn) error { return t.Deploy(state.Deployment{Name: name, Charm: url}) })
	if units == 0 {
		return nil
	}
	return c.AddUnits(name, units)
}

// AddUnits adds units, the first on the given machines, and returns their names. It does the work of the
// provisioner and the deployers, so that the units and their machines can log in.
func (c *Controller) AddUnits(application string, count int, onto ...string) (added []string) {
	c.t.Helper()
	c.Change(func(t *state.Txn) (err error) {
		if added, err = t.AddUnits(application, count, onto); err != nil {
			return err
		}
		for _, unit := range added {
			if err := t.SetPassword(unit, c.Password(unit)); err != nil {
				return err
			}
		}
		return c.provision(t)
	})
	return added
}

func (c *Controller) provision(t *state.Txn) error {
	machines, err := t.Machines()
	if err != nil {
		return err
	}
	for _, m := range machines.List {
		if m.Instance.ID != "" || m.Life == api.Dead {
			continue
		}
		if err := t.SetPassword(m.ID, c.Password(m.ID)); err != nil {
			return err
		}
		instance := provider.Instance{ID: "instance-" + m.ID, Machine: m.ID, Addresses: []string{"127.0.0.1"}}
		if err := t.SetInstance(instance); err != nil {
			return err
		}
	}
	return nil
}

// Password returns the password that AddUnits gives an agent.
func (c *Controller) Password(name string) string { return c.Model.UUID + ":" + name }

// Info returns how an agent logs in. name is a unit's name, a machine's ID or state.ModelAgent. For
// state.ModelAgent, Info also takes the model's lease.
func (c *Controller) Info(name string) api.Info {
	c.t.Helper()
	info := api.Info{
		Addresses: []string{c.Address}, CACert: c.CACert, ModelUUID: c.Model.UUID, Password: c.Password(name),
	}
	switch {
	case name == state.ModelAgent:
		own := c.Agent.Config()
		lease, err := c.Model.TakeLease(c.t.Context())
		c.must(err)
		info.Tag, info.Password, info.Lease = own.Tag, own.Password, lease
	case strings.Contains(name, "/"):
		info.Tag = names.NewUnitTag(name)
	default:
		info.Tag = names.NewMachineTag(name)
	}
	return info
}

// Dial logs in as Info says, until the test ends.
func (c *Controller) Dial(name string) *api.Conn {
	c.t.Helper()
	conn, err := api.Dial(c.t.Context(), c.Info(name))
	c.must(err)
	c.t.Cleanup(conn.Close)
	return conn
}

// NewAgent returns a data directory for a unit or machine, as it is before its first login.
func (c *Controller) NewAgent(name string) *agent.Agent {
	c.t.Helper()
	info := c.Info(name)
	a, err := agent.Create(c.t.TempDir(), agent.Config{
		Tag: info.Tag, ControllerUUID: c.Agent.Config().ControllerUUID, ModelUUID: info.ModelUUID,
		APIAddresses: info.Addresses, CACert: info.CACert, OldPassword: info.Password, UpgradedTo: version.Current,
	})
	c.must(err)
	return a
}

// UserTarget returns how the user logs in to the model.
func (c *Controller) UserTarget() rpc.Target {
	return rpc.Target{
		Addresses: []string{c.Address}, CACert: c.CACert, ModelUUID: c.Model.UUID, Tag: "user-admin",
		Password: c.AdminPassword,
	}
}

// User logs in as UserTarget says, until the test ends.
func (c *Controller) User() *rpc.Client {
	c.t.Helper()
	client, err := rpc.Dial(c.t.Context(), c.UserTarget())
	c.must(err)
	c.t.Cleanup(client.Close)
	return client
}
