package state

import (
	"maps"
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Hub returns the URL or the directory that the model's charms come from by name.
func (v View) Hub() string { return models.Value(v, singleton).setting(params.HubSetting) }

// withCleanHub returns settings whose hub has no final slash, because python-libjuju adds paths to it as it is.
func withCleanHub(settings map[string]string) map[string]string {
	hub := settings[params.HubSetting]
	if trimmed := strings.TrimRight(hub, "/"); trimmed != hub && trimmed != "" {
		settings = maps.Clone(settings)
		settings[params.HubSetting] = trimmed
	}
	return settings
}

// checkHubKept refuses to change a model's hub, since a charm's URL means something only on the hub that gave it.
func (m modelDoc) checkHubKept(old modelDoc) error {
	if m.HubFixed && m.setting(params.HubSetting) != old.setting(params.HubSetting) {
		return invalid(`%s cannot be changed: add a model with "plenum add-model NAME --config %[1]s=URL"`,
			params.HubSetting)
	}
	return nil
}
