package state

import (
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

var models = store.NewKind[modelDoc]("model")

type modelDoc struct {
	UUID         string            `json:"uuid"`
	Name         string            `json:"name"`
	Provider     string            `json:"provider"`
	AgentVersion string            `json:"agent-version"`
	Settings     map[string]string `json:"settings,omitempty"`
	Teardown     teardown          `json:"teardown,omitzero"`
	Constraints  constraints.Value `json:"constraints,omitzero"`

	UpgradeAttempt int `json:"upgrade-attempt,omitempty"`

	// HubFixed is false in a model from before there was a hub, which may choose one until it takes a charm from it.
	HubFixed bool `json:"hub-fixed,omitempty"`
}

// knownSettings are the settings that agents act on. Other settings are stored for providers and clients.
var knownSettings = map[string]struct {
	byDefault string
	check     func(string) error
}{
	"authorized-keys":             {"", func(string) error { return nil }}, // see sshkey.Setting
	"automatically-retry-hooks":   {"true", checkBool},
	params.HubSetting:             {charmhub.DefaultURL, charmhub.CheckLocation},
	"default-base":                {"", checkBase},
	"juju-ftp-proxy":              {"", checkProxy},
	"juju-http-proxy":             {"", checkProxy},
	"juju-https-proxy":            {"", checkProxy},
	"juju-no-proxy":               {"127.0.0.1,localhost,::1", func(string) error { return nil }},
	"logging-config":              {"<root>=INFO", checkLoggingConfig},
	"metrics-address":             {"", checkAddress},
	"metrics-allow":               {"", checkCIDRs},
	"update-status-hook-interval": {"5m", checkInterval},
}

func checkBool(text string) error {
	if _, err := strconv.ParseBool(text); err != nil {
		return errors.New("expected true or false")
	}
	return nil
}

func checkProxy(text string) error {
	if text == "" {
		return nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	if u, err := url.Parse(text); err != nil || u.Host == "" {
		return errors.New("expected a URL such as http://proxy:3128")
	}
	return nil
}

func checkLoggingConfig(text string) error {
	_, err := loggo.ParseConfigString(text)
	return err
}

func checkAddress(text string) error {
	if _, _, err := net.SplitHostPort(text); text != "" && err != nil {
		return errors.New("expected HOST:PORT")
	}
	return nil
}

func checkInterval(text string) error {
	if d, err := time.ParseDuration(text); err != nil || d < time.Second || d > time.Hour {
		return errors.New("expected a duration from 1s to 60m")
	}
	return nil
}

// fixedSettings returns the values of params.FixedSettings, which are shown with the others.
func (m modelDoc) fixedSettings() map[string]string {
	return map[string]string{"name": m.Name, "uuid": m.UUID, "type": m.Provider, "agent-version": m.AgentVersion}
}

func (m modelDoc) setting(key string) string {
	if value, set := m.Settings[key]; set {
		return value
	}
	return knownSettings[key].byDefault
}

func (m modelDoc) providerConfig() provider.Config {
	return provider.Config{Type: m.Provider, ModelUUID: m.UUID, ModelName: m.Name, Settings: m.Settings}
}

func (m modelDoc) validate(providers provider.Registry, old *provider.Config) error {
	for _, key := range slices.Sorted(maps.Keys(m.Settings)) {
		if slices.Contains(params.FixedSettings, key) {
			return invalid("the setting %q cannot be changed", key)
		}
		// A value that is not being changed may have been stored before its key had a meaning.
		unchanged := old != nil && m.Settings[key] != "" && old.Settings[key] == m.Settings[key]
		if known, ok := knownSettings[key]; ok && !unchanged {
			if err := known.check(m.Settings[key]); err != nil {
				return invalid("invalid %s %q: %v", key, m.Settings[key], err)
			}
		}
	}
	if err := providers.Validate(m.providerConfig(), old); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// Model returns what every agent knows of the model.
func (v View) Model() api.Model {
	m := models.Shared(v, singleton)
	retry, _ := strconv.ParseBool(m.setting("automatically-retry-hooks")) // both were checked when set
	interval, _ := time.ParseDuration(m.setting("update-status-hook-interval"))
	return api.Model{
		Revision: v.stamped(modelScope), UUID: m.UUID, Name: m.Name, AgentVersion: m.AgentVersion,
		LoggingConfig: m.setting("logging-config"), MetricsAddress: m.setting("metrics-address"),
		RetryHooks: retry, UpdateStatusInterval: interval,
		Proxy: api.Proxy{
			HTTP: m.setting("juju-http-proxy"), HTTPS: m.setting("juju-https-proxy"),
			FTP: m.setting("juju-ftp-proxy"), NoProxy: m.setting("juju-no-proxy"),
		},
	}
}

// ProviderConfig returns the model as its provider sees it.
func (v View) ProviderConfig() (provider.Config, error) {
	return models.Value(v, singleton).providerConfig(), nil
}

// Settings returns all of the model's settings, with the source of each.
func (v View) Settings() (params.ModelConfig, error) {
	m := models.Value(v, singleton)
	all := map[string]params.ModelSetting{}
	for key, known := range knownSettings {
		all[key] = params.ModelSetting{Value: known.byDefault, Source: "default"}
	}
	for _, set := range []map[string]string{m.Settings, m.fixedSettings()} {
		for key, value := range set {
			all[key] = params.ModelSetting{Value: value, Source: "model"}
		}
	}
	const retry = "automatically-retry-hooks"
	all[retry] = params.ModelSetting{Value: v.Model().RetryHooks, Source: all[retry].Source}
	return params.ModelConfig{Config: all}, nil
}

// ChangeSettings sets some of the model's settings and resets others.
func (t *Txn) ChangeSettings(set map[string]string, reset []string) error {
	m := models.Value(t, singleton)
	old := m.providerConfig()
	m.Settings = overlay(m.Settings, withCleanHub(set), reset)
	if maps.Equal(m.Settings, old.Settings) {
		return nil
	}
	if err := m.checkHubKept(models.Value(t, singleton)); err != nil {
		return err
	}
	if err := m.validate(t.controller.providers, &old); err != nil {
		return err
	}
	models.Put(t, singleton, m)
	t.stamp(modelScope)
	t.stampFirewall()
	for _, machine := range machines.All(t) {
		if machine.Instance.ID == "" || machine.Life == api.Dead {
			t.newAttempt(machine) // the new settings may fix a failure
		}
	}
	return nil
}

// overlay returns a copy of base, with the keys in reset deleted and then the entries of set added.
func overlay(base, set map[string]string, reset []string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	for _, key := range reset {
		delete(merged, key)
	}
	maps.Copy(merged, set)
	return merged
}
