package goclienttest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Reply is the answer to one call. Its values have already been checked against [parsedKeys].
type Reply struct {
	t        testing.TB
	method   string
	envelope envelope
	value    any
}

// Failure is the error of a call, or of one of its items.
type Failure struct{ Message, Code string }

func newReply(t testing.TB, method string, e envelope) Reply {
	t.Helper()
	r := Reply{t: t, method: method, envelope: e}
	r.Decode(&r.value)
	if err := checkParsedKeys("", r.value); err != nil {
		t.Errorf("the client cannot read the reply to %s: %v\n%s", method, err, e.Response)
	}
	return r
}

// Decode decodes the reply with encoding/json. The client would hide an error, and go on with half a reply.
func (r Reply) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal(r.envelope.Response, into); err != nil {
		r.t.Fatalf("cannot decode the reply to %s: %v\n%s", r.method, err, r.envelope.Response)
	}
}

// Failure returns the call's error, or else that of its first item that failed, or else nil.
func (r Reply) Failure() *Failure {
	if r.envelope.Error != "" {
		return &Failure{Message: r.envelope.Error, Code: r.envelope.Code}
	}
	holders := []any{r.value}
	fields, _ := r.value.(map[string]any)
	for _, field := range fields {
		items, _ := field.([]any)
		holders = append(holders, items...)
	}
	for _, holder := range holders {
		if message, failed := lookUp(holder, "error.message").(string); failed {
			code, _ := lookUp(holder, "error.code").(string)
			return &Failure{Message: message, Code: code}
		}
	}
	return nil
}

// WantFailure checks that the call or an item has failed with the code, and with the text in its message.
func (r Reply) WantFailure(code, text string) {
	r.t.Helper()
	if got := r.Failure(); got == nil || got.Code != code || !strings.Contains(got.Message, text) {
		r.t.Errorf("%s: got the failure %+v, want the code %q and the text %q", r.method, got, code, text)
	}
}

// Text returns the string at a path of keys and indices, such as "results.0.watcher-id".
func (r Reply) Text(path string) string {
	r.t.Helper()
	text, found := lookUp(r.value, path).(string)
	if !found {
		r.t.Fatalf("the reply to %s has no string at %s:\n%s", r.method, path, r.envelope.Response)
	}
	return text
}

// JSON returns the value at a path as JSON, for use in another request.
func (r Reply) JSON(path string) string {
	encoded, _ := json.Marshal(lookUp(r.value, path)) // it has been decoded from JSON
	return string(encoded)
}

func lookUp(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		value = fields[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		}
	}
	return value
}

// Want checks the reply against a pattern, which is JSON and a format for fmt.Sprintf. An object may have more keys
// than the pattern, but a list must have the same length. null matches a key that is null or absent. A string such as
// "<time>" matches any value of one of the [forms].
func (r Reply) Want(pattern string, args ...any) Reply {
	r.t.Helper()
	var want any
	if err := json.Unmarshal(fmt.Appendf(nil, pattern, args...), &want); err != nil {
		r.t.Fatalf("the pattern for %s is not JSON: %v", r.method, err)
	}
	if err := match("reply", want, r.value); err != nil {
		r.t.Errorf("%s: %v\n%s", r.method, err, r.envelope.Response)
	}
	return r
}

func match(path string, want, got any) error {
	switch want := want.(type) {
	case map[string]any:
		fields, isObject := got.(map[string]any)
		if !isObject {
			return fmt.Errorf("%s is %v, want an object", path, got)
		}
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if err := match(path+"."+key, want[key], fields[key]); err != nil {
				return err
			}
		}
		return nil
	case []any:
		items, isList := got.([]any)
		if !isList || len(items) != len(want) {
			return fmt.Errorf("%s is %v, want a list of %d", path, got, len(want))
		}
		for i := range want {
			if err := match(fmt.Sprint(path, ".", i), want[i], items[i]); err != nil {
				return err
			}
		}
		return nil
	case string:
		if text, isText := got.(string); isText && forms[want] != nil && forms[want](text) {
			return nil
		}
	}
	if want != got {
		return fmt.Errorf("%s is %#v, want %#v", path, got, want)
	}
	return nil
}
