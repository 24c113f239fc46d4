package state

import (
	"maps"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/store"
)

var annotations = store.NewKind[map[string]string]("annotation") // by tag

// Annotations returns the annotations of the model, or of one of its machines, applications or units.
func (v View) Annotations(tag names.Tag) (notes map[string]string, err error) {
	switch tag.(type) {
	case names.MachineTag, names.UnitTag:
		err = v.exists(tag.Id())
	case names.ApplicationTag:
		_, err = v.application(tag.Id())
	default:
		if tag != names.NewModelTag(models.Value(v, singleton).UUID) {
			err = invalid("%s cannot have annotations in this model", names.ReadableString(tag))
		}
	}
	return overlay(annotations.Value(v, tag.String()), nil, nil), err
}

// Annotate sets annotations. An empty value removes its key.
func (t *Txn) Annotate(tag names.Tag, set map[string]string) error {
	notes, err := t.Annotations(tag)
	if err != nil {
		return err
	}
	maps.Copy(notes, set)
	maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
	if len(notes) == 0 {
		annotations.Delete(t, tag.String())
	} else {
		annotations.Put(t, tag.String(), notes)
	}
	return nil
}

func agentTag(self string) names.Tag {
	if isUnit(self) {
		return names.NewUnitTag(self)
	}
	return names.NewMachineTag(self)
}
