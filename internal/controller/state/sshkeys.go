package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const byKeyUpdater api.Reconciler = "ssh-key-updater"

const (
	maxKeyLength = 16 << 10 // which is also sshd's limit
	maxHostKeys  = 16
)

func (v View) keyLines() []string {
	return sshkey.Lines(models.Value(v, singleton).setting(sshkey.Setting))
}

func (t *Txn) setKeyLines(lines []string) error {
	return t.ChangeSettings(map[string]string{sshkey.Setting: strings.Join(lines, "\n")}, nil)
}

func isClientKey(line string) bool {
	key, err := sshkey.Parse(line)
	return err == nil && key.Comment == sshkey.ClientComment
}

func hasKey(lines []string, key sshkey.Key) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		other, err := sshkey.Parse(line)
		return err == nil && other.Same(key)
	})
}

func parseKey(text string) (sshkey.Key, error) {
	if len(text) > maxKeyLength {
		return sshkey.Key{}, invalid("invalid ssh key: it is longer than %d bytes", maxKeyLength)
	}
	key, err := sshkey.Parse(text)
	if err != nil {
		return key, invalid("invalid ssh key: %v", err)
	}
	return key, nil
}

// newModelKeys returns the setting for a new model. Clients send their own key unasked, so that key joins the keys
// that were given at bootstrap, while any other value replaces them.
func newModelKeys(defaults, given string) string {
	lines := sshkey.Lines(given)
	if given == "" || slices.ContainsFunc(lines, func(line string) bool { return !isClientKey(line) }) {
		return given
	}
	kept := slices.DeleteFunc(sshkey.Lines(defaults), func(line string) bool { return slices.Contains(lines, line) })
	return strings.Join(append(kept, lines...), "\n")
}

// ListKeys returns the model's keys, apart from those of clients: in full, or each as "FINGERPRINT (COMMENT)".
func (v View) ListKeys(full bool) []string {
	listed := []string{}
	for _, line := range slices.DeleteFunc(v.keyLines(), isClientKey) {
		switch key, err := sshkey.Parse(line); {
		case err != nil:
			listed = append(listed, "Invalid key: "+line)
		case full:
			listed = append(listed, line)
		case key.Comment == "":
			listed = append(listed, key.Fingerprint())
		default:
			listed = append(listed, fmt.Sprintf("%s (%s)", key.Fingerprint(), key.Comment))
		}
	}
	return listed
}

// AddKey adds a public key to the model's.
func (t *Txn) AddKey(text string) error {
	key, err := parseKey(text)
	switch {
	case err != nil:
		return err
	case key.Comment == sshkey.ClientComment:
		return invalid("the comment %s is reserved for a client's own key: change the comment", key.Comment)
	case hasKey(t.keyLines(), key):
		return &rpc.Error{Code: rpc.AlreadyExists, Message: "duplicate ssh key: " + key.Fingerprint()}
	}
	return t.setKeyLines(append(t.keyLines(), key.String()))
}

// DeleteKey removes every key of the model that has the given fingerprint, comment or text. A line that is not a key
// is removed by its text.
func (t *Txn) DeleteKey(id string) error {
	matches := func(line string) bool {
		key, err := sshkey.Parse(line)
		return line == id || (err == nil && key.Matches(id))
	}
	lines := t.keyLines()
	kept := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return matches(line) && !isClientKey(line)
	})
	switch {
	case slices.ContainsFunc(kept, matches):
		return invalid("it is a client's own key: change the setting %s to remove it", sshkey.Setting)
	case len(kept) == len(lines):
		return &rpc.Error{Code: rpc.NotFound, Message: "key not found in the model"}
	}
	return t.setKeyLines(kept)
}

// AuthorizeKeys lets public keys log in to one machine, for as long as it is in the model.
func (t *Txn) AuthorizeKeys(id string, texts []string) error {
	m, err := t.machine(id)
	if err != nil {
		return err
	}
	for _, text := range texts {
		key, err := parseKey(text)
		if err != nil {
			return err
		}
		if !hasKey(m.Keys, key) {
			m.Keys = append(m.Keys, key.String())
		}
	}
	machines.Put(t, id, m)
	t.stamp(agentScope(id))
	return nil
}

// Keys returns the keys that may log in to a machine.
func (v View) Keys(self string) (api.Keys, error) {
	m, err := v.machine(self)
	keys := api.Keys{Revision: v.keysRevision(self)}
	for _, line := range append(v.keyLines(), m.Keys...) {
		if _, err := sshkey.Parse(line); err == nil && !slices.Contains(keys.Authorized, line) {
			keys.Authorized = append(keys.Authorized, line)
		}
	}
	return keys, err
}

func (v View) keysRevision(machine string) api.Revision {
	return v.stamped(modelScope, agentScope(machine))
}

// ReportKeys records what became of a machine's keys.
func (t *Txn) ReportKeys(self string, report api.KeysReport) error {
	var hostKeys []string
	for _, text := range report.HostKeys[:min(len(report.HostKeys), maxHostKeys)] {
		key, err := parseKey(text)
		if err != nil {
			return err
		}
		hostKeys = append(hostKeys, sshkey.Key{Public: key.Public}.String()) // clients copy it to a known_hosts file
	}
	if err := t.SetHandled(self, api.Handled{By: byKeyUpdater, Revision: report.Revision}); err != nil {
		return err
	}
	failure := report.Failure[:min(len(report.Failure), maxStatusMessage)]
	return t.editAgent(self, func(a *agentDoc) { a.HostKeys, a.KeysFailure = hostKeys, failure })
}

// keysState says whether a machine's agent has dealt with the latest keys, and if so, how it failed.
func (v View) keysState(machine string) (caughtUp bool, failure api.Status) {
	agent := agents.Value(v, machine)
	handled, reported := agent.Handled[byKeyUpdater]
	switch {
	case !agent.UpdatesKeys:
		return true, failure
	case !reported || handled < v.keysRevision(machine):
		return false, failure
	case agent.KeysFailure != "":
		failure = api.Status{Code: api.StatusError, Message: agent.KeysFailure}
	}
	return true, failure
}

// sshMachine returns the machine that a machine's or a unit's tag stands for.
func (v View) sshMachine(tag string) (machineDoc, error) {
	parsed, _ := names.ParseTag(tag)
	switch parsed.(type) {
	case names.MachineTag:
		return v.machine(parsed.Id())
	case names.UnitTag:
		u, err := v.unit(parsed.Id())
		if err != nil {
			return machineDoc{}, err
		}
		return v.machine(u.Machine)
	}
	return machineDoc{}, invalid("%q is not the tag of a machine or a unit", tag)
}

// SSHAddresses returns the addresses at which to log in to a machine, or to a unit's machine.
func (m *Model) SSHAddresses(tag string) ([]string, error) {
	return Read(m, func(v View) ([]string, error) {
		machine, err := v.sshMachine(tag)
		switch {
		case err != nil:
			return nil, err
		case !machine.Manual && m.controller.providers.Traits(models.Value(v, singleton).Provider).SharesHost:
			return nil, fmt.Errorf(`SSH to machine %s is %w, because it is a directory on the controller's host: `+
				`use "plenum ssh" there`, machine.ID, rpc.NotSupported)
		case machine.address() == "":
			return nil, &rpc.Error{Code: rpc.NotProvisioned, Message: describe(machine.ID) + " has no address yet"}
		}
		return machine.Instance.Addresses, nil
	})
}

// HostKeys returns the public keys of the SSH server of a machine, or of a unit's machine.
func (v View) HostKeys(tag string) ([]string, error) {
	m, err := v.sshMachine(tag)
	if err != nil {
		return nil, err
	}
	if keys := agents.Value(v, m.ID).HostKeys; len(keys) > 0 {
		return keys, nil
	}
	return nil, fmt.Errorf("host keys %w: the agent of machine %s has reported no SSH server", rpc.NotFound, m.ID)
}
