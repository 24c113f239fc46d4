package charm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
)

var fullCharm = files{
	"metadata.yaml": `name: blog
summary: Блог
description: |
  One.
  Two.
maintainers: [someone]
assumes: [juju >= 3.1, any-of: [k8s-api, juju]]
provides:
  website: http
requires:
  db: &db {interface: pgsql, limit: 1, optional: yes}
  backup: {<<: *db, limit: 2, scope: container}
peers:
extra-bindings:
  admin:
storage:
  data: {type: filesystem, location: /srv, minimum-size: 1.5G, multiple: {range: 0+}}
  logs: {type: filesystem, read-only: true}
resources:
  theme: {filename: theme.zip}
`,
	"config.yaml": "options:\n  release: {default: 1.10}\n  mode: {type: int, default: 0644}\n" +
		"  token: {type: secret, default: }\n",
	"actions.yaml":     "restart:\n",
	"metrics.yaml":     "metrics:\n  posts: {type: gauge}\n  juju-units:\n",
	"manifest.yaml":    "bases: [{name: ubuntu, channel: 24.10, architectures: [amd64]}]\n",
	"lxd-profile.yaml": "config: {security.nesting: true}\ndevices: {tun: {type: unix-char}}\n",
	"version":          "v1.2\n",
}

// fullCharmJSON pins the format in which the controller stores a charm.
const fullCharmJSON = `{"meta":{"name":"blog","summary":"Блог","description":"One.\nTwo.\n","endpoints":[
{"name":"backup","role":"requirer","interface":"pgsql","scope":"container","limit":2,"optional":true},
{"name":"db","role":"requirer","interface":"pgsql","scope":"global","limit":1,"optional":true},
{"name":"website","role":"provider","interface":"http","scope":"global"}],"extra-bindings":["admin"],
"storage":{"data":{"location":"/srv","minimum-size":1536,"count-min":0,"count-max":-1},
"logs":{"count-min":1,"count-max":1,"read-only":true}},"resources":{"theme":{"filename":"theme.zip"}}},
"config":{"mode":{"type":"int","default":"420"},"release":{"type":"string","default":"1.10"},"token":{"type":"secret"}},
"actions":{"restart":{"description":"No description",
"schema":{"description":"No description","properties":{},"title":"restart","type":"object"}}},
"metrics":{"juju-units":{},"posts":{"type":"gauge"}},
"manifest":{"bases":[{"name":"ubuntu","channel":"24.10","architectures":["amd64"]}]},
"lxd-profile":{"config":{"security.nesting":"true"},"devices":{"tun":{"type":"unix-char"}}},"version":"v1.2"}`

func TestReadAsPeopleSave(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain": func(s string) string { return s },
		"BOM":   func(s string) string { return "\ufeff" + s },
		"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		t.Run(name, func(t *testing.T) {
			saved := files{}
			for name, content := range fullCharm {
				saved[name] = save(content)
			}
			c, err := saved.read(t)
			must(t, err)
			encoded, err := json.Marshal(c)
			must(t, err)
			equal(t, string(encoded), strings.ReplaceAll(fullCharmJSON, "\n", ""))
			var stored charm.Charm
			must(t, json.Unmarshal(encoded, &stored))
			c.Warnings = nil // they are not stored
			equal(t, &stored, c)
			equal(t, saved.deployed(t)["metadata.yaml"], fullCharm["metadata.yaml"])
		})
	}
}

func TestEndpoint(t *testing.T) {
	info, _ := charm.Meta{}.Endpoint("juju-info")
	equal(t, info, charm.Endpoint{Name: "juju-info", Role: "provider", Interface: "juju-info", Scope: "global"})
	_, ok := charm.Meta{}.Endpoint("db")
	equal(t, ok, false)

	c, err := files{
		"metadata.yaml": minimalMeta + "subordinate: true\n" +
			"requires: {juju-info: {interface: juju-info, scope: container}}",
	}.read(t)
	must(t, err)
	info, _ = c.Meta.Endpoint("juju-info")
	equal(t, info, charm.Endpoint{Name: "juju-info", Role: "requirer", Interface: "juju-info", Scope: "container"})
}

func TestBrokenMetadata(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	for _, test := range []struct{ yaml, want string }{
		{"summary: a: b", "metadata.yaml:2: mapping values are not allowed"},
		{"peers:\n\ta: b", "metadata.yaml:3: found character that cannot start any token; indent with spaces"},
		{"summary: caf\xe9", "metadata.yaml:2: not UTF-8 text"},
		{"---\nname: other", "metadata.yaml:2: a second YAML document"},
		{"summary: [a]", "metadata.yaml:2: summary: expected a single value, got a list"},
		{"subordinate: maybe", `subordinate: expected true or false, got "maybe"`},
		{"subordinate: true", "must require an endpoint"},
		{"provides:\n  db:", "metadata.yaml:3: provides.db: an interface is required"},
		{"provides: {db: {interface: a, scope: local}}", "provides.db.scope: expected global or container"},
		{"provides: {db: {interface: a, limit: -1}}", "provides.db.limit: expected a number"},
		{"provides: {db: a}\npeers: {db: a}", "metadata.yaml:3: peers.db: the name is already used in provides"},
		{"provides: {../db: a}", "not a valid endpoint name"},
		{"provides: {info: juju-info}", `the interface "juju-info" is reserved`},
		{"requires: {juju-info: juju-info}", "the name is reserved"},
		{"storage: {disk: {type: block}}", "block storage is not supported"},
		{"storage: {d: {type: filesystem, multiple: {range: 3-2}}}", "expected a count"},
		{"storage: {d: {type: filesystem, minimum-size: big}}", "expected a size"},
		{"resources: {r: {filename: ../x}}", "expected a file name without a directory"},
		{"resources: {r: {type: oci-image}}", "Kubernetes charm"},
		{"containers: {web: {}}", "Kubernetes charm"},
		{"series: [kubernetes]", "Kubernetes charm"},
		{"assumes: [all-of: [juju, k8s-api]]", "Kubernetes charm"},
		{"#" + strings.Repeat("x", 1<<20), "metadata.yaml: larger than the limit of 1 MiB"},
		{"a: " + strings.Repeat("[", 99) + strings.Repeat("]", 99), "nested deeper than the limit"},
		{"a: &a [*a]", "nested deeper than the limit"},
		{bomb, "expands to more than the limit"},
	} {
		_, err := files{"metadata.yaml": minimalMeta + test.yaml}.read(t)
		wantError(t, err, test.want)
	}
}

func TestBrokenFiles(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{"metadata.yaml", "", "metadata.yaml: name: a value is required"},
		{"metadata.yaml", "name: My_Charm", `metadata.yaml:1: name: "My_Charm" is not valid`},
		{"config.yaml", "options: {n: {type: integer}}", "config.yaml:1: options.n.type: expected string, int,"},
		{"config.yaml", "options:\n  n: {type: int, default: x}",
			`config.yaml:2: options.n.default: expected int, got "x"`},
		{"config.yaml", "port: {type: int}", `options belong under the key "options"`},
		{"config.yaml", "-> missing.yaml", "config.yaml: file does not exist"},
		{"actions.yaml", "Bad_Name: {}", "not a valid action name"},
		{"actions.yaml", "juju-run: {}", "the name is reserved"},
		{"actions.yaml", "a: {params: {p: {$ref: '#'}}}", "a.params.p.$ref: not allowed"},
		{"actions.yaml", "a: {params: {p: {type: int}}}", "a.params.p.type: expected string, integer,"},
		{"actions.yaml", "a: {params: {p: {required: true}}}", "a.params.p.required: expected a list"},
		{"actions.yaml", "a: {params: {p: {pattern: '('}}}", "actions.yaml:1: a: not a valid JSON Schema"},
		{"actions.yaml", "a: {anyOf: [null]}", "actions.yaml:1: a: not a valid JSON Schema"},
		{"metrics.yaml", "metrics: {m: {type: counter}}", "expected gauge or absolute"},
		{"manifest.yaml", "bases: [{name: ubuntu}]", "bases.channel: a value is required"},
		{"hooks/install", "#!/bin/sh\r\ntrue\r\n", "hooks/install:1: a script with Windows (CRLF) line ends"},
		{"dispatch", "\ufeff#!/bin/sh\n", "dispatch:1: a script that starts with a byte order mark"},
		{"out", "-> ../secret", `link "out" to "../secret" points outside the charm`},
		{".jujuignore", "\n[", `.jujuignore:2: "[" is not a valid pattern`},
	} {
		f := files{"metadata.yaml": minimalMeta}
		f[test.file] = test.content
		_, err := f.read(t)
		wantError(t, err, test.want)
	}
}

// FuzzRead checks that no file crashes the reader, and that whatever it accepts
// can be stored and used.
func FuzzRead(f *testing.F) {
	for name, content := range fullCharm {
		for _, input := range fuzztest.Inputs(f, 100, content) {
			f.Add(name, input)
		}
	}
	f.Add("actions.yaml", "a: {params: {p: {type: [string], items: [{}], properties: {q: {default: 1}}}}, not: {}}")
	f.Fuzz(func(t *testing.T, name, content string) {
		if _, known := fullCharm[name]; !known {
			return
		}
		entries := []string{name, content}
		if name != "metadata.yaml" {
			entries = append(entries, "metadata.yaml", minimalMeta)
		}
		c, err := readArchive(zipOf(t, entries...))
		if err != nil {
			return
		}
		for action := range c.Actions {
			_, _ = c.Actions.Check(action, nil) // it may well require parameters
		}
		_, err = json.Marshal([]any{c, c.Config.Settings(nil)})
		must(t, err)
	})
}

func TestLXDProfileCheck(t *testing.T) {
	c, err := fullCharm.read(t)
	must(t, err)
	must(t, c.LXDProfile.Check())

	c.LXDProfile.Config["limits.cpu"] = "1"
	c.LXDProfile.Devices["root"] = map[string]string{"type": "disk"}
	wantError(t, c.LXDProfile.Check(), `contains config value "limits.cpu"`)
	wantError(t, c.LXDProfile.Check(), `contains device type "disk"`)

	c, err = files{"metadata.yaml": minimalMeta, "lxd-profile.yaml": "description: nothing\nconfig: {}"}.read(t)
	must(t, err)
	equal(t, c.LXDProfile, nil)
	must(t, c.LXDProfile.Check())
}
