package facade

import (
	"encoding/json"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

func addModel(t table) {
	handle(t, params.ModelGet, modelUser|controllerUser, getSettings)
	handle(t, params.ModelSet, modelUser, changeSettings)
	handle(t, params.ModelUnset, modelUser, changeSettings)
}

// settingsText converts settings to text. A string is kept as it is, and any other value becomes its JSON.
func settingsText(settings map[string]any) map[string]string {
	set := map[string]string{}
	for key, value := range settings {
		text, isText := value.(string)
		if !isText {
			encoded, _ := json.Marshal(value) // it has just been decoded
			text = string(encoded)
		}
		set[key] = text
	}
	return set
}
