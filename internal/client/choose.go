package client

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/natural"
)

// These environment variables choose what a command acts on, as they do for the juju command. A flag overrides them.
const (
	ModelVariable      = "JUJU_MODEL" // [CONTROLLER:][OWNER/]MODEL
	ControllerVariable = "JUJU_CONTROLLER"
)

// minUUIDPrefix is how much of a model's UUID can stand for its name.
const minUUIDPrefix = 6

// controllerFromEnv returns the controller that the environment names, or "".
func controllerFromEnv() (string, error) {
	ofModel, _ := SplitModel(os.Getenv(ModelVariable))
	named := os.Getenv(ControllerVariable)
	if ofModel != "" && named != "" && ofModel != named {
		return "", fmt.Errorf("cannot choose a controller: %s names %q, but %s names %q; unset one of them",
			ModelVariable, ofModel, ControllerVariable, named)
	}
	return cmp.Or(ofModel, named), nil
}

// matchModels returns the given name if a model has it, or else the names of the models whose UUIDs begin with it.
func matchModels(uuids map[string]string, given string) (names []string) {
	if uuids[given] != "" {
		return []string{given}
	}
	for _, name := range natural.Keys(uuids) {
		if len(given) >= minUUIDPrefix && strings.HasPrefix(uuids[name], given) {
			names = append(names, name)
		}
	}
	return names
}
