package facade

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// checkArguments refuses a user's request that sets an argument which the method's type does not decode, because the
// method would otherwise ignore it in silence. Clients send every key of Juju's schema, so an empty value counts as not
// set. The table in arguments_undecoded.go has the exceptions.
func checkArguments(name rpc.Name, request reflect.Type, raw json.RawMessage) error {
	var given any
	if len(raw) == 0 || json.Unmarshal(raw, &given) != nil {
		return nil // decoding reports any error
	}
	return argumentCheck{name, undecoded[name]}.value("", request, given)
}

type argumentCheck struct {
	method rpc.Name
	rules  rules
}

// value checks decoded JSON against the type that receives it. A path has the keys of structs, but no indices or map
// keys.
func (c argumentCheck) value(path string, t reflect.Type, given any) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil // the type does its own checking
	}
	object, _ := given.(map[string]any)
	items, _ := given.([]any)
	switch t.Kind() {
	case reflect.Struct:
		return c.object(path, t, object)
	case reflect.Map:
		items = slices.Collect(maps.Values(object))
	case reflect.Slice, reflect.Array:
	default:
		return nil
	}
	for _, item := range items {
		if err := c.value(path, t.Elem(), item); err != nil {
			return err
		}
	}
	return nil
}

func (c argumentCheck) object(path string, t reflect.Type, object map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var err error
		if field, name, decoded := fieldFor(t, key); decoded {
			err = c.value(path+name+".", field, object[key])
		} else if !c.allows(path, key, object) {
			err = fmt.Errorf("the argument %q of %v is %w with the value given: leave it out",
				path+key, c.method, rpc.NotSupported) // the value is not quoted, because it may be a secret
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c argumentCheck) allows(path, key string, object map[string]any) bool {
	value := object[key]
	allow := c.rules[path+key]
	if allow == nil {
		allow = c.rules[path+"*"]
	}
	if allow == nil || value == nil {
		return isEmpty(value)
	}
	return allow(value, object)
}

// fieldFor returns the type and the JSON name of the field into which encoding/json decodes a key.
func fieldFor(t reflect.Type, key string) (_ reflect.Type, name string, found bool) {
	for field := range t.Fields() {
		name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			if inner, name, found := fieldFor(field.Type, key); found {
				return inner, name, true
			}
			continue
		case !field.IsExported() || name == "-":
			continue
		case name == "":
			name = field.Name
		}
		if strings.EqualFold(name, key) {
			return field.Type, name, true
		}
	}
	return nil, "", false
}

// isEmpty reports whether decoded JSON is null, false, zero, an empty string or list, or an object of such values.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		for _, item := range v {
			if !isEmpty(item) {
				return false
			}
		}
		return true
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}
