package charm_test

import (
	"encoding/json"
	"testing"
)

func TestActionsCheck(t *testing.T) {
	c, err := files{"metadata.yaml": minimalMeta, "actions.yaml": `
restart:
backup:
  params:
    to: {type: string}
    format: {type: string, enum: [1.10, no], default: 1.10}
    verify: {type: boolean, default: yes}
    gzip:
      type: object
      properties:
        level: {type: integer, default: "6", minimum: 0, exclusiveMinimum: true}
  required: [to]
  additionalProperties: false
`}.read(t)
	must(t, err)
	type object = map[string]any

	params := object{"to": "/srv"}
	got, err := c.Actions.Check("backup", params)
	must(t, err)
	equal(t, got, object{"to": "/srv", "format": "1.10", "verify": true, "gzip": object{"level": 6.0}})
	equal(t, params, object{"to": "/srv"})

	params = object{"to": "", "format": "no", "verify": false, "gzip": object{"level": json.Number("1")}}
	got, err = c.Actions.Check("backup", params)
	must(t, err)
	equal(t, got, params)

	got, err = c.Actions.Check("restart", nil)
	must(t, err)
	equal(t, got, object{})

	for want, params := range map[string]object{
		`action "backup": required: missing properties: ["to"]`:          nil,
		`action "backup": to: type: 5 has type "integer", want "string"`: {"to": 5},
		`action "backup": gzip.level: exclusiveMinimum`:                  {"to": "", "gzip": object{"level": 0}},
		`action "backup": unexpected additional properties ["from"]`:     {"to": "", "from": ""},
	} {
		_, err := c.Actions.Check("backup", params)
		wantError(t, err, want)
	}
	_, err = c.Actions.Check("bakup", nil)
	wantError(t, err, `unknown action "bakup": actions.yaml defines backup, restart`)
}
