package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/agent/provider"
)

// A machine's security group is a file of rules. Nimbus only keeps them; a real cloud would
// also enforce them.
var _ provider.Firewall = cloud{}

func (c cloud) Rules(context.Context) (map[string][]provider.Rule, error) {
	groups, err := list(c.groups)
	if err != nil {
		return nil, err
	}
	byMachine := map[string][]provider.Rule{}
	for _, group := range groups {
		text, err := os.ReadFile(filepath.Join(c.groups, group.Name()))
		if err != nil {
			return nil, err
		}
		var rules []provider.Rule
		if json.Unmarshal(text, &rules) != nil {
			rules = []provider.Rule{{}} // with no source, so that the firewaller replaces it
		}
		byMachine[group.Name()] = rules
	}
	return byMachine, nil
}

func (c cloud) SetRules(_ context.Context, machine string, rules []provider.Rule) error {
	group := filepath.Join(c.groups, machine)
	if len(rules) == 0 {
		return os.RemoveAll(group)
	}
	text, err := json.Marshal(rules)
	if err == nil {
		err = os.MkdirAll(c.groups, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(group, text, 0o600)
}
