package agent

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/names/v4"
	"go.yaml.in/yaml/v3"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// configFormat is the version of agent.conf that this build writes.
const configFormat = 1

// Config is the content of an agent.conf.
type Config struct {
	// Tag says which entity the agent acts for: a controller, machine or unit.
	Tag names.Tag `yaml:"-"`

	ControllerUUID string `yaml:"controller"`
	ModelUUID      string `yaml:"model,omitempty"`

	// APIAddresses and CACert say where the controller is, and how to verify it.
	APIAddresses []string `yaml:"api-addresses"`
	CACert       string   `yaml:"ca-cert"`

	// ControllerHost is set for an agent in a guest of the controller's host. It is that
	// host's address as the guest sees it. See [Config.Reachable].
	ControllerHost string `yaml:"controller-host,omitempty"`

	// APIListen is where a controller listens, if that differs from its APIAddresses.
	APIListen string `yaml:"api-listen,omitempty"`

	// Password is the agent's own. OldPassword is the one it was provisioned with,
	// which it replaces at its first login.
	Password    string `yaml:"password,omitempty"`
	OldPassword string `yaml:"old-password,omitempty"`

	// UpgradedTo is the latest version whose upgrade steps have run.
	UpgradedTo string `yaml:"upgraded-to-version"`

	LoggingConfig  string `yaml:"logging-config,omitempty"`
	MetricsAddress string `yaml:"metrics-address,omitempty"`

	others map[string]yaml.Node
}

// configFile is Config as it is written.
type configFile struct {
	Format int    `yaml:"format"`
	Tag    string `yaml:"tag"`
	Config `yaml:",inline"`
	Others map[string]yaml.Node `yaml:",inline"`
}

// Reachable returns a controller's addresses as this agent must dial them: with any
// ControllerHost in place of a loopback address.
func (c Config) Reachable(addresses []string) []string {
	addresses = slices.Clone(addresses)
	for i, address := range addresses {
		if host, port, _ := net.SplitHostPort(address); c.ControllerHost != "" && net.ParseIP(host).IsLoopback() {
			addresses[i] = net.JoinHostPort(c.ControllerHost, port)
		}
	}
	return addresses
}

// Value returns the text of a key that Config has no field for, or "". Such keys
// are for programs built on Plenum, and are kept whenever the file is rewritten.
func (c Config) Value(key string) string { return c.others[key].Value }

// SetValue sets a key that Config has no field for.
func (c *Config) SetValue(key, value string) {
	others := map[string]yaml.Node{}
	maps.Copy(others, c.others)
	others[key] = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
	c.others = others
}

// Marshal returns the config as the text of an agent.conf.
func (c Config) Marshal() ([]byte, error) {
	data, _, err := c.marshalAndParse()
	return data, err
}

// marshalAndParse returns the text of an agent.conf, and the config that an agent will read from it.
func (c Config) marshalAndParse() ([]byte, Config, error) {
	if err := c.validate(); err != nil {
		return nil, Config{}, err
	}
	data, err := c.encode()
	if err != nil {
		return nil, Config{}, err
	}
	parsed, err := parseConfig(ConfigFile, data)
	if err != nil {
		return nil, Config{}, fmt.Errorf("the config could not be read back: %w", err)
	}
	return data, parsed, nil
}

func (c Config) encode() (data []byte, err error) {
	defer func() {
		// This is how the encoder refuses a value whose key is also a field's.
		if clash := recover(); clash != nil {
			err = fmt.Errorf("%v", clash)
		}
	}()
	// The encoder garbles some text that starts with a tab, and an agent cannot start from such a file.
	c.LoggingConfig = strings.TrimSpace(c.LoggingConfig)
	return yaml.Marshal(configFile{Format: configFormat, Tag: c.Tag.String(), Config: c, Others: c.others})
}

// parseConfig reads the text of an agent.conf. Its errors name the file, and any line.
func parseConfig(path string, data []byte) (Config, error) {
	// The format is read first, since a newer one may give other keys new shapes.
	doc := yamldoc.Parse(path, data)
	given := doc.Get("format")
	switch format, _ := strconv.Atoi(given.Text()); {
	case doc.IsNull():
		doc.Failf("the file is empty")
	case given.IsNull():
		doc.Failf(`"format" is missing`)
	case format < 1:
		given.Failf("expected a number, got %q", given.Text())
	case format > configFormat:
		given.Failf("it has format %d, and this build reads up to %d: run a newer plenumd", format, configFormat)
	}
	tag, err := names.ParseTag(doc.Get("tag").Text())
	if err != nil {
		doc.Get("tag").Failf("%v", err)
	}
	if err := doc.Err(); err != nil {
		return Config{}, err
	}
	// The document has passed yamldoc's limits, so it is safe to decode and to write again.
	var file configFile
	if err = yaml.Unmarshal(data, &file); err == nil {
		file.Config.Tag, file.others = tag, map[string]yaml.Node{}
		for key, node := range file.Others {
			file.others[key] = *withoutAliases(&node)
		}
		err = file.validate()
	}
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		return Config{}, fmt.Errorf("%s:%s", path, strings.TrimPrefix(wrong.Errors[0], "line "))
	} else if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return file.Config, nil
}

func hasNewerFormat(data []byte) bool {
	format, _ := strconv.Atoi(yamldoc.Parse(ConfigFile, data).Get("format").Text())
	return format > configFormat
}

// withoutAliases inlines each alias, whose anchor may not survive a rewrite.
func withoutAliases(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	for i, child := range node.Content {
		node.Content[i] = withoutAliases(child)
	}
	return node
}

func (c Config) validate() error {
	switch {
	case c.Tag == nil:
		return errors.New(`"tag" is missing`)
	case len(c.APIAddresses) == 0:
		return errors.New(`"api-addresses" is empty`)
	case c.CACert == "":
		return errors.New(`"ca-cert" is missing`)
	case c.Password == "" && c.OldPassword == "":
		return errors.New(`"password" is missing`)
	}
	return nil
}

func (c Config) clone() Config {
	c.APIAddresses = slices.Clone(c.APIAddresses)
	return c
}
