package goclienttest_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/goclienttest"
)

func TestStorage(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	m := goclienttest.OpenModel(t, c)
	m.Call("Storage.ListStorageDetails", `{"filters": [{}]}`).Want(`{"results": [{"result": []}]}`)

	c.Deploy("web", 1)
	c.Deploy("db", 1, controllertest.Files{
		"metadata.yaml": "name: db\nstorage: {data: {type: filesystem, multiple: {range: 1-3}}}",
	})
	report := func(place api.StoragePlace) {
		if err := c.Dial("db/0").Unit().SetStoragePlaces(t.Context(), []api.StoragePlace{place}); err != nil {
			t.Fatal(err)
		}
	}
	report(api.StoragePlace{ID: "data/0", Location: "/srv/data"})
	const (
		status  = `{"status": "attached", "info": "", "since": "<time>"}`
		storage = `{"storage-tag": "storage-data-0", "owner-tag": "unit-db-0", "kind": 2, "life": "alive",
			"persistent": false, "status": ` + status + `, "attachments": {"unit-db-0": {"life": "alive",
			"storage-tag": "storage-data-0", "unit-tag": "unit-db-0", "machine-tag": "machine-1",
			"location": "/srv/data"}}}`
		filesystem = `{"filesystem-tag": "filesystem-1-0", "life": "alive", "status": ` + status + `,
			"info": {"filesystem-id": "1/0", "pool": "rootfs", "size": 1024}, "storage": ` + storage + `,
			"machine-attachments": {"machine-1": {"mount-point": "/srv/data", "read-only": false}}}`
	)
	m.Call("Storage.ListStorageDetails", `{"filters": [{}]}`).Want(`{"results": [{"result": [%s]}]}`, storage)
	m.Call("Storage.ListFilesystems", `{"filters": [{}, {"machines": ["machine-1"]}, {"machines": ["machine-0"]}]}`).
		Want(`{"results": [{"result": [%s]}, {"result": [%[1]s]}, {"result": []}]}`, filesystem)
	m.Call("Storage.ListVolumes", `{"filters": [{}]}`).Want(`{"results": [{"result": []}]}`)
	m.Call("Storage.StorageDetails", `{"entities": [{"tag": "storage-data-0"}]}`).
		Want(`{"results": [{"result": %s}]}`, storage)
	m.Call("Client.FullStatus", `{"patterns": null, "include-storage": true}`).
		Want(`{"storage": [%s], "filesystems": [%s], "volumes": null}`, storage, filesystem)
	m.Call("Client.FullStatus", `{"patterns": ["web"], "include-storage": true}`).Want(`{"storage": []}`)
	m.Call("Client.FullStatus", `{"patterns": null}`).Want(`{"storage": null, "filesystems": null}`)

	const add = `{"storages": [{"unit": "unit-db-0", "name": "data", "storage": {"size": 2048, "count": %d}}]}`
	m.Try("Storage.AddToUnit", add, 1<<40).WantFailure("not valid", "room for 2 more")
	m.Call("Storage.AddToUnit", add, 2).
		Want(`{"results": [{"result": {"storage-tags": ["storage-data-1", "storage-data-2"]}}]}`)

	const remove = `{"storage": [{"tag": "storage-data-1", "destroy-attachments": true, "destroy-storage": %t,
		"force": true}]}`
	m.Try("Storage.Remove", remove, false).WantFailure("not supported", "without destroying")
	m.Call("Storage.Remove", remove, true)
	m.Try("Storage.AddToUnit", add, 1).WantFailure("not valid", "room for 0 more")
	report(api.StoragePlace{ID: "data/1", Deleted: true})
	m.Try("Storage.StorageDetails", `{"entities": [{"tag": "storage-data-1"}]}`).WantFailure("not found", "data/1")
	m.Try("Storage.DetachStorage", `{"ids": {"ids": [{"storage-tag": "storage-data-2", "unit-tag": ""}]}}`).
		WantFailure("not supported", "cannot exist without that unit")
}
