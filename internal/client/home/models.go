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

// Controllers returns all controllers in order of name, and the name of the current one.
func (h Home) Controllers() (all []Controller, current string, err error) {
	f, err := h.read()
	for _, name := range slices.Sorted(maps.Keys(f.controllers.ByName)) {
		all = append(all, f.controller(name))
	}
	return all, f.controllers.Current, err
}

// UpdateModels records the UUIDs that a controller has listed, by name. Of the models that were recorded before it was
// asked, it forgets those that it has not listed. A model that another command has added meanwhile is kept.
func (h Home) UpdateModels(controller string, before, listed map[string]string) error {
	for name, uuid := range before {
		if listed[name] == "" {
			if err := h.ForgetModel(controller, uuid); err != nil {
				return err
			}
		}
	}
	for name, uuid := range listed {
		if before[name] != uuid {
			if err := h.RecordModel(controller, name, uuid); err != nil {
				return err
			}
		}
	}
	return nil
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
