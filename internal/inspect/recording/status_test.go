package recording

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// fill gives a value something other than its zero value.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1, 0)))
		} else {
			fill(v.Field(0))
		}
	default:
		v.SetInt(1)
	}
}

func TestAChangeToAnyFieldIsRecorded(t *testing.T) {
	snapshot := func(m engine.Status) engine.Snapshot {
		return engine.Snapshot{Name: "e", Manifolds: map[string]engine.Status{"m": m}}
	}
	for field := range reflect.TypeFor[engine.Status]().Fields() {
		if slices.Contains([]string{"Err", "Report", "Silent"}, field.Name) {
			continue // these are never recorded
		}
		before := engine.Status{Inputs: []string{"a", "b"}, Type: "int"}
		after := before
		fill(reflect.ValueOf(&after).Elem().FieldByIndex(field.Index))

		writer, reader := state{}, state{}
		for _, m := range []engine.Status{before, after, before} {
			change, _ := writer.update(snapshot(m))
			reader.apply(change)
			if got := reader["e"].Manifolds["m"]; !reflect.DeepEqual(got, m) {
				t.Errorf("with %s changed, the status is read as %+v, want %+v", field.Name, got, m)
			}
		}
		if _, changed := writer.update(snapshot(before)); changed {
			t.Errorf("with %s changed back, the same status counts as a change", field.Name)
		}
	}
}
