package charm_test

import "testing"

func TestStorageThatNobodyAsksForIsNoObstacle(t *testing.T) {
	c, err := files{"metadata.yaml": minimalMeta + `
storage:
  disks: {type: block, multiple: {range: 0-}}
  pool: {type: filesystem, shared: true, multiple: {range: 0-1}}
`}.read(t)
	must(t, err)
	must(t, c.Meta.CheckStorage(nil))
	wantError(t, c.Meta.CheckStorage(map[string]int{"disks": 1}), "block storage, which is not supported")
	wantError(t, c.Meta.CheckStorage(map[string]int{"pool": 1}), "shared between units")
	equal(t, c.Meta.Storage["disks"].Limit(), 0)
}

func TestFaultsThatOnlyWarn(t *testing.T) {
	c, err := files{
		"metadata.yaml": "name: first\nname: last\nprovides:\n",
		"config.yaml": "options:\n  a: {default: x}\n  a: {default: 80}\n  b: {default: no}\n" +
			"  quoted: {default: 'no'}\n  number: {type: int, default: 80}\n",
		"actions.yaml": "go:\n  params:\n",
	}.read(t)
	must(t, err)
	equal(t, []string{c.Meta.Name, *c.Config["a"].Default}, []string{"last", "80"})
	const unquoted = "Juju refuses a string option whose default reads as a number or a boolean; put it in quotes"
	equal(t, c.Warnings, []string{
		`metadata.yaml:2: "name" is already defined on line 1; the last value is used`,
		"metadata.yaml:3: provides: Juju refuses this key without a value; remove the key",
		`config.yaml:3: "a" is already defined on line 2; the last value is used`,
		"config.yaml:3: options.a.default: " + unquoted,
		"config.yaml:4: options.b.default: " + unquoted,
		"actions.yaml:2: go.params: Juju refuses this key without a value; remove the key",
	})
}

func TestActionSchemasAreDraft4(t *testing.T) {
	c, err := files{"metadata.yaml": minimalMeta, "actions.yaml": `
go:
  examples: plenum run app/0 go
  params:
    count: {type: integer, default: "", deprecated: use size}
    force: {type: boolean, default: ""}
    examples: {type: array, items: {type: string, const: a, examples: b}}
`}.read(t)
	must(t, err)
	got, err := c.Actions.Check("go", map[string]any{"examples": []any{"c"}})
	must(t, err)
	equal(t, got, map[string]any{"count": "", "force": "", "examples": []any{"c"}})
	_, err = c.Actions.Check("go", map[string]any{"examples": []any{1}})
	wantError(t, err, `want "string"`)
}
