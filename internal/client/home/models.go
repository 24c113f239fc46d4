package home

import (
	"maps"
	"slices"
)

// ControllerNames returns the names of all controllers, in order.
func (h Home) ControllerNames() ([]string, error) {
	f, err := h.read()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(f.controllers.ByName)), nil
}

// RecordModel records a model's UUID.
func (h Home) RecordModel(controller, model, uuid string) error {
	return h.editModels(controller, func(_ *files, models *modelsRecord) {
		record := models.ByName[Admin+"/"+model]
		record.UUID, record.Type = uuid, "iaas"
		models.ByName[Admin+"/"+model] = record
	})
}

// ForgetModel removes the record of the model with the given UUID. If that model was
// current, no model is current afterwards.
func (h Home) ForgetModel(controller, uuid string) error {
	return h.editModels(controller, func(_ *files, models *modelsRecord) {
		for name, record := range models.ByName {
			if record.UUID != uuid {
				continue
			}
			delete(models.ByName, name)
			if ModelName(models.Current) == ModelName(name) {
				models.Current = ""
			}
		}
	})
}

// Switch makes a controller current. Unless model is "", it also makes that model current.
func (h Home) Switch(controller, model string) error {
	return h.editModels(controller, func(f *files, models *modelsRecord) {
		f.controllers.Current = controller
		if model != "" {
			models.Current = Admin + "/" + model
		}
	})
}

// editModels edits a controller's models. It does nothing if the controller has been removed meanwhile.
func (h Home) editModels(controller string, edit func(*files, *modelsRecord)) error {
	return h.update(func(f *files) error {
		if _, found := f.controllers.ByName[controller]; !found {
			return nil
		}
		models := f.models.ByName[controller]
		if models.ByName == nil {
			models.ByName = map[string]modelRecord{}
		}
		edit(f, &models)
		f.models.ByName[controller] = models
		return nil
	})
}
