package charm_test

import (
	"testing"

	"github.com/plenum-agents/plenum/internal/charm"
)

var options = charm.Config{
	"title": {Type: "string", Default: new("Blog")},
	"port":  {Type: "int", Default: new("80")},
	"ratio": {Type: "float"},
	"debug": {Type: "boolean"},
	"token": {Type: "secret"},
}

func TestConfigCheck(t *testing.T) {
	got, err := options.Check(map[string]string{
		"title": " 1.10", "port": "+080", "ratio": "1.50e6", "debug": "No", "token": "secret:abcdefghij0123456789",
	})
	must(t, err)
	equal(t, got, map[string]string{
		"title": " 1.10", "port": "80", "ratio": "1500000", "debug": "false", "token": "secret:abcdefghij0123456789",
	})

	_, err = options.Check(map[string]string{
		"title": "\xff", "port": "1.5", "ratio": "NaN", "debug": "", "token": "hunter2", "prot": "1",
	})
	equal(t, err.Error(), `option "debug": expected boolean, got ""
option "port": expected int, got "1.5"
option "ratio": expected float, got "NaN"
option "title": expected UTF-8 text; encode binary data as base64
option "token": expected the URI of a secret, as printed by add-secret
unknown option "prot": config.yaml defines debug, port, ratio, title, token`)
}

func TestConfigSettings(t *testing.T) {
	got := options.Settings(map[string]string{
		"title": "", "ratio": "2", "debug": "true", "port": "was a string", "gone": "1",
	})
	equal(t, got, map[string]any{"title": "", "port": int64(80), "ratio": 2.0, "debug": true, "token": nil})
}

func TestParseConfigYAML(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"a: 1.10\nb: no\nc: ''\nd: 007":             {"a": "1.10", "b": "no", "c": "", "d": "007"},
		"other: &x {a: 1.10}\nblog: {<<: *x, b: 2}": {"a": "1.10", "b": "2"},
		"blog: an option":                           {"blog": "an option"},
		"blog:":                                     {},
		"":                                          {},
	} {
		got, _, err := charm.ParseConfigYAML("settings file", "blog", []byte(text))
		must(t, err)
		equal(t, got, want)
	}
	for text, want := range map[string]string{
		"wiki: {a: 1}":  `:1: wiki: expected an option of "blog"`,
		"a: [1]":        ":1: a: expected a single value, got a list",
		"title=My blog": ":1: expected a mapping",
	} {
		_, _, err := charm.ParseConfigYAML("settings file", "blog", []byte(text))
		wantError(t, err, want)
	}
}

func TestSettingWithoutAValueIsUnset(t *testing.T) {
	values, unset, err := charm.ParseConfigYAML("settings file", "blog", []byte("blog:\n  a:\n  b: 1"))
	must(t, err)
	equal(t, values, map[string]string{"b": "1"})
	equal(t, unset, []string{"a"})
}
