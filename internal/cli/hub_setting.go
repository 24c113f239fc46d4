package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// readModelSettings is readSettings for a new model.
func (c console) readModelSettings(model string, args []string) (map[string]string, error) {
	settings, err := c.readSettings(model, args)
	if err != nil {
		return nil, err
	}
	c.warnOfInvalidKeys(settings)
	if hub := settings[params.HubSetting]; filepath.IsAbs(hub) {
		if _, err := os.Stat(hub); err != nil {
			c.Warnf("this host has no directory %s; the controller's host needs it, as the hub", hub)
		}
	}
	return settings, makeHubAbsolute(settings)
}

// makeHubAbsolute rewrites a hub that is a relative directory, which would mean nothing to the controller.
func makeHubAbsolute(settings map[string]string) (err error) {
	hub := settings[params.HubSetting]
	if hub == "" || filepath.IsAbs(hub) || strings.Contains(hub, "://") {
		return nil
	}
	if info, err := os.Stat(hub); err != nil || !info.IsDir() {
		return fmt.Errorf("invalid %s %q: expected an http or https URL, or a directory that exists",
			params.HubSetting, hub)
	}
	settings[params.HubSetting], err = filepath.Abs(hub)
	return err
}
