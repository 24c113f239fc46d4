package cli

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
)

func TestStorageCommands(t *testing.T) {
	r := newCommandRig(t)
	r.wantJSON("plenum storage", `{}`)
	r.Deploy("db", 2, controllertest.Files{"metadata.yaml": `name: db
storage:
  data: {type: filesystem, location: /srv/data}
  logs: {type: filesystem, minimum-size: 100M, multiple: {range: 0-3}}
  disks: {type: block, multiple: {range: 0-}}`})
	places := []api.StoragePlace{{ID: "data/0", Location: "/srv/data"}}
	must(t, r.Dial("db/0").Unit().SetStoragePlaces(t.Context(), places))
	r.run("plenum remove-unit db/1 --force --no-prompt")

	_, since, _ := strings.Cut(r.run("plenum show-storage data/0 --format json").out, `"since":`)
	status := `{"current": "attached", "since": "` + strings.Split(since, `"`)[1] + `"}`
	const units = `{"db/0": {"machine": "0", "location": "/srv/data", "life": "alive"}}`
	storage := `{"data/0": {"kind": "filesystem", "life": "alive", "status": ` + status +
		`, "persistent": false, "attachments": {"units": ` + units + `}}}`
	filesystems := `{"0/0": {"provider-id": "0/0", "storage": "data/0", "pool": "rootfs", "size": 1024,
		"Attachments": {"machines": {"0": {"mount-point": "/srv/data", "read-only": false, "life": "alive"}},
		"units": ` + units + `}, "life": "alive", "status": ` + status + `}}`
	r.wantJSON("plenum show-storage data/0", "%s", storage)
	r.wantJSON("plenum list-storage", `{"storage": %s, "filesystems": %s}`, storage, filesystems)
	r.wantJSON("plenum storage --filesystem", `{"filesystems": %s}`, filesystems)
	r.wantJSON("plenum storage --volume", `{}`)

	added := r.run("plenum add-storage db/0 logs=2,2G").err
	if !strings.Contains(added, "added storage logs/3 to db/0") || !strings.Contains(added, "only recorded") {
		t.Errorf("add-storage says %q", added)
	}
	r.run("plenum storage", "logs/3", "2.0GiB", "pending", "/srv/data")
	r.run("plenum status --storage", "Storage ID", "logs/3")
	r.run("plenum status --format yaml", "provider-id: 0/3")
	r.run("plenum remove-storage logs/3 --force")
	r.run("plenum show-storage logs/3", "detaching", "dying")

	for line, want := range map[string]string{
		"add-storage db/0 logs=2":            "room for 1 more",
		"add-storage db/0 logs=99M":          "at least 100M",
		"add-storage db/0 logs=ebs":          `the pool "ebs"`,
		"add-storage db/0 disks":             "block storage",
		"add-storage db/0 other":             `unknown storage "other"`,
		"add-storage db/9 logs":              "not found",
		"show-storage data/9":                "not found",
		"remove-storage logs/2":              "use --force",
		"remove-storage data/0 --force":      "needs at least 1",
		"detach-storage data/0":              "not supported",
		"attach-storage db/0 data/0 -m test": "not supported",
	} {
		r.fail("plenum "+line, 1, want)
	}
	for line, want := range map[string]string{
		"add-storage db/0 logs=0":             "at least 1",
		"add-storage db/0 logs logs":          "given twice",
		"show-storage data":                   "invalid storage ID",
		"remove-storage logs/2 --no-destroy":  "not supported",
		"add-unit db --attach-storage data/0": "not supported",
		"destroy-model x --release-storage":   "not supported",
		"add-machine --disks 1G":              "not supported",
	} {
		r.fail("plenum "+line, 2, want)
	}
}
