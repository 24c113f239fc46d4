package tools_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

func withStorage(f *fixture) {
	f.Storage = tools.Storage{
		Attached: []api.StorageID{"data/0", "logs/1"}, Hook: "logs/1",
		Locations: map[api.StorageID]string{"data/0": "/unit/data/0", "logs/1": "/unit/logs/1"},
	}
	f.Unit.Storage.MinimumSizes = map[string]uint64{"data": 100}
	f.Unit.Storage.Room = map[string]int{"data": 3, "logs": 0}
}

func TestStorageTools(t *testing.T) {
	check(t, withStorage, [][2]string{
		{
			"storage-list; storage-list data --format json; storage-list none --format json",
			"data/0\nlogs/1\n[\"data/0\"]\n[]\n",
		},
		{"storage-get location; echo $JUJU_STORAGE_ID $JUJU_STORAGE_LOCATION", "/unit/logs/1\nlogs/1 /unit/logs/1\n"},
		{"storage-get -s data/0 --format json", `{"kind":"filesystem","location":"/unit/data/0"}` + "\n"},
		{"storage-get -s ../..", "ERROR invalid value \"../..\" for option -s: storage not found\n[2]"},
		{"storage-get --help | grep '^-s'", "-s  (= logs/1)\n"},
		{"storage-get size", "ERROR invalid storage attribute \"size\"\n[1]"},
		{"storage-add disk", "ERROR cannot add storage \"disk\": the charm does not declare it\n[1]"},
		{"storage-add data=0", "ERROR cannot add 0 of storage \"data\": the count must be at least 1\n[2]"},
		{
			"storage-add data=99M",
			"ERROR cannot give storage \"data\" a size of 99M: the charm needs at least 100M\n[1]",
		},
	})
	check(t, func(*fixture) {}, [][2]string{{"storage-get", "ERROR no storage instance specified\n[2]"}})
}

func TestStorageAddIsAllOrNothing(t *testing.T) {
	f := newFixture()
	withStorage(f)
	c, output := f.run(t, "storage-add data=2,1G; storage-add data=2G data")
	equal(t, output, "ERROR cannot add 1 of storage \"data\": the charm has room for 0 more\n[1]")
	equal(t, c.Changes().Storage, map[string]int{"data": 2})
	equal(t, c.Changes().StorageSizes, map[string][]uint64{"data": {1024, 1024}})
}
