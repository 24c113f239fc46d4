package bundle_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/plenum-agents/plenum/internal/charm/bundle"
)

// site has a little of everything.
const site = `default-base: ubuntu@22.04
saas:
  far: {url: admin/shared.store}
applications:
  web:
    charm: ./web
    num_units: 2
    to: [db/0, new]
    trust: true
    expose: true
    options: {text: include-file://motd, port: 80}
    resources: {page: ./motd}
    annotations: {owner: qa}
  db:
    charm: ./db
    num_units: 1
    to: ["0"]
    storage: {data: 2}
    constraints: mem=2G
  logs: {charm: ./sub}
  shop: {charm: ./web, series: noble}
machines:
  "0": {constraints: cores=2, annotations: {rack: a}}
relations:
- [web, db]
- [logs, web]
- [shop:db, far]
---
applications:
  db:
    offers:
      main: {endpoints: [sql]}
    exposed-endpoints:
      sql: {expose-to-cidrs: [10.0.0.7/24]}
`

func TestPlan(t *testing.T) {
	want(t, newWorld(t, newDisk(t)).deploy(site), lines(`
consume admin/shared.store as far
deploy db from ./db
expose db:sql to 10.0.0.0/24
offer db:sql as main
deploy logs from ./sub
deploy shop from ./web
deploy web from ./web, trusted
expose web to 0.0.0.0/0,::/0
annotate web: owner
add new machine #1 (ubuntu@22.04 cores=2)
annotate new machine #1: rack
add a unit of db on new machine #1
add a unit of web on new machine #1
add a unit of web on a machine of its own
integrate web:db and db:sql
integrate logs:host and web:juju-info
integrate shop:db and far:sql`))
}

func TestOnlyWhatDiffersIsChanged(t *testing.T) {
	d := newDisk(t)
	w := newWorld(t, d)
	w.deploy(site)
	d.files["motd"] = "another"
	newer := d.charms["db"]
	newer.SHA256 = "newer"
	d.charms["db"] = newer
	want(t, w.deploy(site, "applications: {db: {num_units: 2, trust: yes, constraints: mem=4G}, shop: null}"), lines(`
refresh db from ./db
constrain db to mem=4096M
trust db
attach ./motd to web as page
set options of web: text
add a unit of db on machine 0`))
}

func TestOverlays(t *testing.T) {
	const base = `applications:
  web: {charm: ./web, num_units: 2, expose: true, options: {text: a, port: 1, other: b}}
  db: {charm: ./db, options: {port: 2}}
  old: {charm: ./sub}
relations: [[old, web]]`
	w := newWorld(t, newDisk(t))
	got := w.deploy(base, `applications:
  web: {num_units: 0, expose: false, options: {text: include-file://motd, port: null, other: ""}}
  db: {options: null}
  old:
  added: {charm: ../db}
relations: [[web, added]]`)
	want(t, got, []string{
		"deploy added from ./db", "deploy db from ./db", "deploy web from ./web", "integrate web:db and added:sql",
	})
	want(t, w.Model.Applications["web"].Options, map[string]string{"text": "nested", "other": ""})
	want(t, w.Model.Applications["db"].Options, nil)
}

func TestPlacement(t *testing.T) {
	d := newDisk(t)
	for to, machines := range map[string]string{
		"[db]":         "0 1 2", // and db has no third
		"[db/1]":       "1 1 1",
		"[db/1, db]":   "1 2 3",
		"[new, 0]":     "2 0 0",
		"[db, new, 1]": "0 2 1",
		"null":         "2 3 4",
	} {
		w := newWorld(t, d)
		w.deploy("machines: {0: , 1: }\napplications: {db: {charm: ./db, scale: 2, to: [0, 1]}, " +
			"web: {charm: ./web, num_units: 3, to: " + to + "}}")
		if got := strings.Join(w.Model.Applications["web"].Units, " "); got != machines {
			t.Errorf("to %s: the units are on %s, want %s", to, got, machines)
		}
	}
}

func TestHostsThatExist(t *testing.T) {
	const text = "machines: {0: }\napplications: {db: {charm: ./db, num_units: 1, to: [0]}}"
	w := newWorld(t, newDisk(t))
	w.Model.Manual, w.Model.Machines["7"] = true, bundle.Machine{}
	for _, text := range []string{text, "applications: {db: {charm: ./db, num_units: 1}}"} {
		if _, err := w.plan(text); !strings.Contains(fmt.Sprint(err), "cannot start machines") {
			t.Errorf("got %v", err)
		}
	}
	w.Machines = map[string]string{"0": "7"}
	want(t, w.deploy(text), []string{"deploy db from ./db", "add a unit of db on machine 7"})
}

func TestAllErrorsComeTogether(t *testing.T) {
	w := newWorld(t, newDisk(t))
	w.Trust = false
	_, err := w.plan(`applications:
  web:
    charm: ./web
    trust: true
    options:
      port: eighty
    to: [lxd:0]
    num_units: 1
  pg: {charm: postgresql}
relations:
- [web, nobody]
`, "\napplications:\n  ghost: {num_units: 1}\n")
	got := lines(fmt.Sprint(err))
	for i, part := range []string{
		"bundle.yaml:4: applications.web.trust: the application asks to be trusted",
		"bundle.yaml:6: applications.web.options.port: ",
		`bundle.yaml:7: applications.web.to: "lxd:0": containers`,
		"bundle.yaml:9: applications.pg.charm: no postgresql on the hub",
		`bundle.yaml:11: relations: the bundle has no application or saas "nobody"`,
		"more/overlay.yaml:3: applications.ghost: no charm is given",
	} {
		if len(got) != 6 || !strings.HasPrefix(got[i], part) {
			t.Fatalf("error %d should start with %q:\n%v", i, part, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	d := newDisk(t)
	d.files["large"] = strings.Repeat("x", 1<<20)
	app := func(fields string) string { return "applications: {a: {charm: ./web, " + fields + "}}" }
	const three = "applications: {a: {charm: ./web}, b: {charm: ./db}, c: {charm: ./two}}\n"
	for text, cause := range map[string]string{
		"":                                   "the bundle is empty",
		"- a":                                "expected a mapping",
		"applications:\n\ta: b":              "not tabs",
		"services: {a: {charm: ./web}}":      `now called "applications"`,
		"bundle: kubernetes":                 "Kubernetes",
		"applications: {A_: {charm: ./web}}": "invalid name",
		"applications: {a: {charm: ./gone}}": `cannot read charm "gone"`,
		"applications: {a: {charm: ./sub, num_units: 1}}": "not allowed for a subordinate",

		app("units: 1"):                          "unknown key",
		app("num_units: -1"):                     "expected a number",
		app("num_units: 9223372036854775807"):    "at most 10000 units",
		app("num_units: 1, scale: 1"):            "either scale or num_units",
		app("num_units: 1, to: [new, new]"):      "more placements",
		app("num_units: 1, to: [3]"):             "not a machine or an application",
		app("num_units: 1, to: [a]"):             "its own application",
		app("series: jammy, base: ubuntu@24.04"): "does not match the base",
		app("constraints: memory=1"):             "memory",
		app("options: {nope: 1}"):                "nope",
		app("options: {text: [a]}"):              "expected a single value",
		app("resources: {page: 3}"):              "only a charm from the hub has revisions",
		app("bindings: {db: public}"):            "spaces are not supported",
		app("offers: {x: {endpoints: [site]}}"):  "belongs in an overlay",

		app("options: {text: include-file://gone}"):                                  "cannot include the file",
		app("options: {text: include-file://binary}"):                                "not UTF-8",
		app("annotations: {a: &l include-file://large, b: *l, c: *l, d: *l, e: *l}"): "at most 4 MiB",

		three + "machines: {0: }":                      `this machine is not used`,
		three + "relations: [[a, c]]":                  "ambiguous",
		three + "relations: [[b, c]]":                  "no matching endpoints",
		three + "relations: [[a, a]]":                  "to itself",
		three + "relations: [[a, b], [b:sql, a]]":      "related already",
		three + "relations: [[a, b], [a, c:main]]":     "limit of 1",
		three + "relations: [[a:nope, b]]":             `no endpoint "nope"`,
		three + "relations: [[a, b, c]]":               "expected a pair",
		three + "saas: {s: {url: admin/shared.other}}": "there is no offer",

		three + "---\napplications: {b: {offers: {o: {endpoints: ring}}}}": "is a peer endpoint",

		three + "---\napplications: {b: {offers: {o: {endpoints: sql}}}, " +
			"c: {offers: {o: {endpoints: main}}}}": "application offer already exists",
		"applications: {a: {charm: ./web, num_units: 1, to: [b]}, " +
			"b: {charm: ./db, num_units: 1, to: [a]}}": "forms a cycle",
		"applications: {a: {charm: ./web, num_units: 1, to: [b/1]}, " +
			"b: {charm: ./db, num_units: 1, to: [new]}}": "not one of the 1 units",
	} {
		if changes, err := newWorld(t, d).plan(text); changes != nil || !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s\ngot %v and %v, want an error with %q", text, changes, err, cause)
		}
	}
}

func TestAControllerReadsNoFile(t *testing.T) {
	d := newDisk(t)
	w := newWorld(t, d)
	w.Disk, w.Model.Charms = nil, map[string]bundle.Charm{"local:web-0": d.charms["web"]}
	_, err := w.plan("applications:\n  a: {charm: ./web}\n" +
		"  b: {charm: 'local:web-0', options: {text: include-file://motd}}")
	if got := lines(fmt.Sprint(err)); len(got) != 2 || !strings.Contains(got[0], "did not upload") ||
		!strings.Contains(got[1], "did not include") {
		t.Errorf("got %v", err)
	}
}

func TestBundlesAsEditorsSaveThem(t *testing.T) {
	const text = `x-common: &common
  charm: ./web
  options: &options {text: 1.10, other: no, debug: no, ratio: 1.10}
applications:
  a: *common
  b:
    <<: *common
    options:
      <<: *options
      other: |
        one
        two
`
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(crlf)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	d := newDisk(t)
	for _, saved := range []string{text, crlf, "\ufeff" + crlf, string(wide), "---\n" + text + "---\n# no overlay\n"} {
		w := newWorld(t, d)
		w.deploy(saved)
		want(t, w.Model.Applications["a"].Options, map[string]string{
			"text": "1.10", "other": "no", "debug": "false", "ratio": "1.1",
		})
		want(t, w.Model.Applications["b"].Options, map[string]string{
			"text": "1.10", "other": "one\ntwo\n", "debug": "false", "ratio": "1.1",
		})
	}
}

func TestExportKeepsText(t *testing.T) {
	d := newDisk(t)
	for _, value := range []string{
		"", "1.10", "no", "null", "~", "0x10", "2026-01-02", " a ", "a\n", "\ta: #b\r\n", "*a", "é\u0085\u2028\x1b",
	} {
		d.files["value"] = value
		first, second := newWorld(t, d), newWorld(t, d)
		first.deploy("applications: {a: {charm: ./web, " +
			"options: {text: include-file://value, other: include-base64://binary}}}")
		second.deploy(first.export())
		want(t, second.Model.Applications["a"].Options, map[string]string{"text": value, "other": "/wA="})
	}
}
