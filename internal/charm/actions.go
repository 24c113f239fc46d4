package charm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// Actions is the content of actions.yaml: a charm's actions, by name.
type Actions map[string]Action

// Action is an operation that an operator can run on a unit.
type Action struct {
	Description    string          `json:"description,omitempty"`
	Parallel       bool            `json:"parallel,omitempty"`
	ExecutionGroup string          `json:"execution-group,omitempty"`
	Schema         json.RawMessage `json:"schema"` // the JSON Schema of the object of parameters
}

var actionName = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$`)

// Check validates the parameters of the named action, and returns a copy with
// the defaults filled in.
func (a Actions) Check(name string, params map[string]any) (map[string]any, error) {
	action, ok := a[name]
	if !ok {
		return nil, fmt.Errorf("unknown action %q: actions.yaml defines %s", name, listKeys(a))
	}
	schema, err := action.compile()
	if err != nil {
		return nil, fmt.Errorf("action %q: %w", name, err)
	}
	if params == nil {
		params = map[string]any{}
	}
	if err := validate(schema, params); err != nil {
		return nil, fmt.Errorf("invalid parameters for action %q: %w", name, err)
	}
	return withDefaults(schema.Schema(), params)
}

func (a Action) compile() (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(onlyDraft4(a.Schema), &schema); err != nil {
		return nil, err
	}
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	return schema.Resolve(nil)
}

// validate checks params as JSON will carry them, whatever their Go types.
func validate(schema *jsonschema.Resolved, params map[string]any) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	var instance any
	if err := json.Unmarshal(encoded, &instance); err != nil {
		return err
	}
	if err = schema.Validate(instance); err == nil {
		return nil
	}
	// Each level of the schema wraps the cause. The innermost place is enough.
	for errors.Unwrap(errors.Unwrap(err)) != nil {
		err = errors.Unwrap(err)
	}
	plain := strings.NewReplacer("validating root: ", "", "validating /properties/", "", "/properties/", ".")
	return errors.New(plain.Replace(err.Error()))
}

func withDefaults(schema *jsonschema.Schema, params map[string]any) (map[string]any, error) {
	filled := map[string]any{}
	maps.Copy(filled, params)
	for name, property := range schema.Properties {
		value, given := params[name]
		object, isObject := value.(map[string]any)
		switch {
		case !given && property.Default != nil:
			if err := json.Unmarshal(property.Default, &value); err != nil {
				return nil, err
			}
			filled[name] = value
		case !given || isObject:
			nested, err := withDefaults(property, object)
			if err != nil {
				return nil, err
			}
			if len(nested) > 0 {
				filled[name] = nested
			}
		}
	}
	return filled, nil
}

func parseActions(doc yamldoc.Value, charm string) Actions {
	var actions Actions
	for name, v := range doc.Fields() {
		if !actionName.MatchString(name) {
			v.Failf("not a valid action name: use lower-case letters, digits and hyphens")
		} else if isReserved(name, charm) {
			v.Failf("the name is reserved")
		}
		put(&actions, name, parseAction(name, v))
	}
	return actions
}

func parseAction(name string, v yamldoc.Value) Action {
	action := Action{
		Description:    cmp.Or(v.Get("description").Text(), "No description"),
		Parallel:       v.Get("parallel").Bool(),
		ExecutionGroup: v.Get("execution-group").Text(),
	}
	rejectReferences(v)
	warnIfEmpty(v.Get("params"))
	schema := map[string]any{"title": name}
	maps.Copy(schema, parseSchema(v))
	delete(schema, "params")
	delete(schema, "parallel")
	delete(schema, "execution-group")
	schema["type"] = "object"
	schema["description"] = action.Description
	if _, ok := schema["properties"]; !ok || !v.Get("params").IsNull() {
		schema["properties"] = parseProperties(v.Get("params"))
	}
	var err error
	if action.Schema, err = json.Marshal(schema); err == nil {
		_, err = action.compile()
	}
	if err != nil {
		v.Failf("not a valid JSON Schema: %v", err)
	}
	return action
}

func parseProperties(v yamldoc.Value) map[string]any {
	properties := map[string]any{}
	for name, property := range v.Fields() {
		properties[name] = parseSchema(property)
	}
	return properties
}

// parseSchema converts a schema in YAML from draft 4, which Juju uses, to draft 7.
func parseSchema(v yamldoc.Value) map[string]any {
	schema := map[string]any{}
	kind := v.Get("type").Data()
	for key, field := range v.Fields() {
		if !field.IsNull() {
			schema[key] = parseKeyword(key, field, kind)
		}
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if set, ok := schema[exclusive].(bool); ok && set {
			schema[exclusive] = schema[bound]
		} else if ok {
			delete(schema, exclusive)
		}
	}
	return schema
}

// parseKeyword reads one keyword of a schema of the given type. YAML cannot tell
// 1.10 from 1.1, nor "no" from false, but that type can. A default of another type stays as it is.
func parseKeyword(key string, v yamldoc.Value, kind any) any {
	switch {
	case key == "properties":
		return parseProperties(v)
	case (key == "items" || key == "additionalProperties") && v.IsMap():
		return parseSchema(v)
	case key == "additionalProperties":
		return v.Bool()
	case key == "default" && kind == "boolean" && !v.IsList() && !v.IsMap():
		if b, ok := yamldoc.ParseBool(v.Text()); ok {
			return b
		}
	case key == "description", key == "default" && kind == "string" && !v.IsList() && !v.IsMap():
		return v.Text()
	case key == "default" && (kind == "integer" || kind == "number"):
		if text, isText := v.Data().(string); isText { // quoted, or no number at all
			if _, err := strconv.ParseFloat(text, 64); err == nil && json.Valid([]byte(text)) {
				return json.Number(text)
			}
		}
	case key == "enum" && kind == "string":
		return v.Texts()
	case key == "required" && !v.IsList():
		v.Failf("expected a list of parameter names, beside params")
	case key == "type":
		for _, name := range v.Texts() {
			switch name {
			case "string", "integer", "number", "boolean", "array", "object", "null", "":
			default:
				v.Failf("expected string, integer, number, boolean, array or object, got %q", name)
			}
		}
	}
	return v.Data()
}

// rejectReferences keeps a schema self-contained and free of loops.
func rejectReferences(v yamldoc.Value) {
	switch {
	case v.IsList():
		for _, item := range v.Items() {
			rejectReferences(item)
		}
	case v.IsMap():
		for key, field := range v.Fields() {
			// The validator's JSON decoder ignores case, so this does too.
			for _, keyword := range []string{"$ref", "$dynamicRef", "$schema"} {
				if strings.EqualFold(key, keyword) {
					field.Failf("not allowed in an action's schema")
				}
			}
			rejectReferences(field)
		}
	}
}
