package lxd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"

	"github.com/plenum-agents/plenum/agent/provider"
)

// rulePrefix, followed by a machine's ID, is the description of each rule that SetRules creates.
const rulePrefix = "plenum: machine "

// Rules first brings the base rules up to date, because it is the one call that the firewaller makes in every pass.
func (c *cloud) Rules(ctx context.Context) (map[string][]provider.Rule, error) {
	rules := map[string][]provider.Rule{}
	err := c.withClient(ctx, func(lxd client.InstanceServer) error {
		if err := c.withSharedLock(ctx, func() error { return c.updateBaseRules(lxd) }); err != nil {
			return fmt.Errorf("cannot change the model's ACL: %w", err)
		}
		acl, _, err := c.acl(lxd)
		if notFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		addresses := map[string]string{}
		for _, stored := range acl.Ingress {
			machine, ours := strings.CutPrefix(stored.Description, rulePrefix)
			if !ours {
				continue
			}
			if _, known := addresses[machine]; !known {
				if addresses[machine], err = addressOf(lxd, c.containerName(machine)); err != nil {
					return err
				}
			}
			rule := fromACL(stored)
			if toACL(rule, machine, addresses[machine]) != stored {
				rule.Source = ""
			}
			rules[machine] = append(rules[machine], rule)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rules, nil
}

func (c *cloud) SetRules(ctx context.Context, machine string, rules []provider.Rule) error {
	return c.withClient(ctx, func(lxd client.InstanceServer) error {
		address, err := addressOf(lxd, c.containerName(machine))
		if err != nil {
			return err
		}
		var wanted []api.NetworkACLRule
		for _, rule := range rules {
			if rule.Source == "" { // LXD would allow every source
				return fmt.Errorf("a rule for machine %s has no source", machine)
			}
			wanted = append(wanted, toACL(rule, machine, address))
		}
		err = c.withSharedLock(ctx, func() error {
			return c.editIngress(lxd, func(ingress []api.NetworkACLRule) []api.NetworkACLRule {
				others := slices.DeleteFunc(ingress, func(r api.NetworkACLRule) bool {
					return r.Description == rulePrefix+machine
				})
				return union(others, wanted)
			})
		})
		if notFound(err) && len(rules) == 0 {
			return nil
		}
		return err
	})
}

// editIngress writes the ACL only if edit has changed it.
func (c *cloud) editIngress(lxd client.InstanceServer, edit func([]api.NetworkACLRule) []api.NetworkACLRule) error {
	return retryOnConflict(func() error {
		acl, etag, err := c.acl(lxd)
		if err != nil {
			return err
		}
		edited := acl.Writable()
		edited.Ingress = edit(slices.Clone(acl.Ingress))
		if slices.Equal(edited.Ingress, acl.Ingress) {
			return nil
		}
		return lxd.UpdateNetworkACL(c.name, edited, etag)
	})
}

// union appends the rules that are not there yet. LXD rejects an ACL that has a rule twice.
func union(rules, more []api.NetworkACLRule) []api.NetworkACLRule {
	for _, rule := range more {
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// toACL returns a rule as LXD stores it. A rule that nothing could match is stored as disabled: either
// the container has no address, or the source is IPv6, which the bridge lacks.
func toACL(rule provider.Rule, machine, address string) api.NetworkACLRule {
	stored := api.NetworkACLRule{
		Description: rulePrefix + machine, Action: "allow", State: "disabled",
		Source: rule.Source, Protocol: rule.Protocol,
	}
	ipv6 := strings.Contains(rule.Source, ":")
	if address != "" && !ipv6 {
		stored.State, stored.Destination = "enabled", address
	}
	switch {
	case rule.Protocol == "icmp" && ipv6:
		stored.Protocol = "icmp6"
	case rule.Protocol == "icmp":
		stored.Protocol = "icmp4"
	case rule.From == rule.To:
		stored.DestinationPort = strconv.Itoa(rule.From)
	default:
		stored.DestinationPort = fmt.Sprintf("%d-%d", rule.From, rule.To)
	}
	return stored
}

// fromACL is the inverse of toACL. For a rule that someone has edited, it returns the parts that it can parse.
func fromACL(stored api.NetworkACLRule) provider.Rule {
	rule := provider.Rule{Protocol: strings.TrimRight(stored.Protocol, "46"), Source: stored.Source}
	from, to, _ := strings.Cut(stored.DestinationPort, "-")
	rule.From, _ = strconv.Atoi(from)
	rule.To, _ = strconv.Atoi(cmp.Or(to, from))
	return rule
}
