package charm

import "encoding/json"

// onlyDraft4 returns a JSON Schema, or a list of them, with only the keywords of draft 4 that affect validation or
// defaults. Juju ignores any other keyword, but the validator would check its form or enforce it. Whatever is not a
// schema is returned as it is, for the validator to judge.
func onlyDraft4(schema json.RawMessage) json.RawMessage {
	var list []json.RawMessage
	if json.Unmarshal(schema, &list) == nil && list != nil {
		for i, item := range list {
			list[i] = onlyDraft4(item)
		}
		encoded, _ := json.Marshal(list) // its items have just been decoded
		return encoded
	}
	return editObject(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		switch keyword {
		case "items", "additionalItems", "additionalProperties", "not", "allOf", "anyOf", "oneOf":
			return onlyDraft4(value)
		case "properties", "patternProperties", "dependencies":
			return editObject(value, func(_ string, named json.RawMessage) json.RawMessage { return onlyDraft4(named) })
		case "type", "enum", "default", "required", "multipleOf", "minimum", "maximum", "exclusiveMinimum",
			"exclusiveMaximum", "minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems",
			"minProperties", "maxProperties":
			return value
		}
		return nil
	})
}

// editObject replaces each value of a JSON object, and drops those for which edit returns nil. It returns any other
// JSON unchanged.
func editObject(data json.RawMessage, edit func(key string, value json.RawMessage) json.RawMessage) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil || object == nil {
		return data
	}
	for key, value := range object {
		object[key] = edit(key, value)
		if object[key] == nil {
			delete(object, key)
		}
	}
	encoded, _ := json.Marshal(object) // its values have just been decoded
	return encoded
}
