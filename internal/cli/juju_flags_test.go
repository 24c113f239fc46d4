package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// jujuFlags are everyday flags of the juju command, by the commands that have them. A flag marked ! is refused.
var jujuFlags = map[string]string{
	"status config model-config run exec machines show-machine": "--color --no-color",

	"status":          "--storage --retry-count=1 --retry-delay=1s --format=oneline --format=short --format=summary",
	"debug-log":       "--color --location !--include-label=a !--exclude-label=a --retry --retry-delay=1s",
	"show-status-log": "--days=1 --from-date=2026-01-02",
	"models":          "--uuid --exact-time --all --user=admin",
	"add-model":       "--owner=admin",
	"model-config":    "--ignore-read-only-fields",
	"offers":          "--application=a --interface=a --active-only --connected-user=a --allowed-consumer=a",
	"show-secret":     "-r1",
	"remove-offer":    "-ca",
	"create-backup":   "-ma !--no-download",
	"enable-ha":       "!--constraints=mem=1G --format=json",

	"remove-application remove-unit remove-machine": "--dry-run --no-wait",
	"remove-saas destroy-controller":                "--no-wait",

	"remove-machine":     "--keep-instance",
	"destroy-model":      "-t1m",
	"destroy-controller": "--model-timeout=1m",
	"deploy add-machine": "--series=jammy",
	"deploy refresh":     "--channel=edge --revision=1",
	"refresh":            "--switch=a --force-series",
	"run exec":           "--background",
	"exec":               "--app=a --parallel=false --execution-group=a",
	"export-bundle":      "--include-charm-defaults --include-series",
	"resources":          "--details",
	"add-machine":        "!--disks=1G --public-key=a",
	"deploy add-unit":    "!--attach-storage=a/0",
	"ssh scp":            "--proxy",
	"ssh":                "--pty=false",

	"destroy-model destroy-controller": "!--release-storage",

	"upgrade-controller upgrade-model": "-y --agent-version=1.0.0 !--ignore-agent-versions !--reset-previous-upgrade",
	"bootstrap": `--add-model=a --model-default=a=b --constraints=mem=1G !--bootstrap-base=a !--bootstrap-constraints=a
		!--to=a --agent-version=1.0.0 !--force !--keep-broken`,
}

func TestEachJujuFlagIsTakenOrRefusedWithAReason(t *testing.T) {
	for commands, flags := range jujuFlags {
		for command := range strings.FieldsSeq(commands) {
			cmd, _, err := New().Find([]string{command})
			must(t, err)
			for flag := range strings.FieldsSeq(flags) {
				flag, refused := strings.CutPrefix(flag, "!")
				switch err := cmd.ParseFlags([]string{flag}); {
				case err == nil && refused:
					t.Errorf("%s takes %s", command, flag)
				case err != nil && (!refused || !strings.Contains(explainFlag(cmd, err).Error(), "is not supported")):
					t.Errorf("%s %s: %v", command, flag, err)
				}
			}
		}
	}
}

func TestJujusCommandsAndAliasesExist(t *testing.T) {
	const commands = `version controllers show-controller whoami show-application machines show-machine actions
		show-action show-task show-operation operations cancel-task change-user-password relate resolve
		list-actions list-controllers list-machines list-models list-offers list-operations list-resources list-secrets
		storage list-storage show-storage add-storage ssh-keys list-ssh-keys add-ssh-key remove-ssh-key`
	for name := range strings.FieldsSeq(commands) {
		if _, _, err := New().Find([]string{name}); err != nil {
			t.Error(err)
		}
	}
}

func TestJujuFlagsHaveTheirEffect(t *testing.T) {
	r := newCommandRig(t)
	r.Deploy("db", 1, controllertest.Files{"metadata.yaml": "name: db\nprovides: {sql: pg, stats: http}\n"})
	writeFiles(t, map[string]string{"settings.yaml": "name: other\nuuid: x\nautomatically-retry-hooks: false\n"})

	r.run("plenum models --uuid --user admin", "UUID", r.Model.UUID)
	r.fail("plenum add-model m --owner bob", 2, "the only user is admin")

	r.fail("plenum model-config --file settings.yaml", 1, `"name" cannot be changed`)
	r.run("plenum model-config --file settings.yaml --ignore-read-only-fields")
	r.run("plenum model-config automatically-retry-hooks", "false")
	for _, format := range []string{"yaml", "json"} {
		r.run("plenum model-config -o saved --format " + format)
		r.run("plenum model-config automatically-retry-hooks=true")
		r.run("plenum model-config --file saved --ignore-read-only-fields")
		r.run("plenum model-config automatically-retry-hooks", "false")
	}

	r.run("plenum show-status-log db/0 --days 1", "allocating")
	r.run("plenum show-status-log db/0 --from-date 2020-01-02", "allocating")
	r.wantJSON("plenum show-status-log db/0 --from-date 2999-01-02", `[]`)
	r.fail("plenum show-status-log db/0 --days 1 -n 3", 2, "only one of")
	r.fail("plenum show-status-log db/0 --from-date 2/1/2020", 2, "YYYY-MM-DD")

	r.run("plenum offer db:sql,stats")
	r.run("plenum offers --application db --interface pg --allowed-consumer admin --format summary",
		"0/0        ci     admin/default.db  sql       pg         provider\n", "  stats     http")
	for filter := range strings.FieldsSeq(
		"--application=web --interface=ftp --active-only --connected-user=admin --allowed-consumer=bob") {
		r.wantJSON("plenum offers "+filter, `{}`)
	}
	r.fail("plenum remove-offer db -y -c other", 1, `controller "other" not found`)
	r.run("plenum remove-offer default.db -y -c ci")
	r.wantJSON("plenum offers", `{}`)

	r.run("plenum create-backup -m ci:controller --filename saved.zip")
	_, err := os.Stat("saved.zip")
	must(t, err)

	r.fail("plenum upgrade-model -y --agent-version 9.9.9", 1, "the controller has the version "+version.Current)
	r.run("plenum upgrade-model --dry-run --agent-version " + version.Current)

	r.fail("plenum bootstrap local --add-model Shop", 2, "invalid model name")
	r.fail("plenum bootstrap local --constraints mem=lots", 2, "lots")
	extras := bootstrapExtras{model: "shop", constraints: []string{"mem=2G"}}
	must(t, extras.apply(t.Context(), console{quiet: true}, "ci"))
	r.run("plenum whoami", "shop")
	r.run("plenum model-constraints", "mem=2048M")
	r.run("plenum model-constraints -m default", "mem=2048M")
}

func TestNodeChanges(t *testing.T) {
	nodes := func(ids ...string) (all []params.NodeStatus) {
		for _, id := range ids {
			all = append(all, params.NodeStatus{Node: params.Node{ID: id}})
		}
		return all
	}
	same(t, nodeChanges(nodes("0", "1", "2"), nodes("0", "2", "3")),
		shownNodeChanges{Maintained: []string{"0", "2"}, Added: []string{"3"}, Removed: []string{"1"}})
}
