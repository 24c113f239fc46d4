//go:build real

package manual_test

import (
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

const storageMetadata = `
resources: {seed: {type: file, filename: seed.txt}}
storage:
  data: {type: filesystem, location: /var/lib/db/main data}
  disks: {type: filesystem, location: /var/lib/db/disks, multiple: {range: 1-2}}
  old: {type: filesystem, location: /var/lib/old}
  plain: {type: filesystem}
`

// asGuest has a user other than root use everything that the charm has.
const asGuest = `set -e
	for id in $(storage-list); do
		dir=$(storage-get -s $id location)
		chown guest "$dir"
		runuser -u guest -- touch "$dir/new"
	done
	runuser -u guest -- cat "$(resource-get seed)"
	runuser -u guest -- "$PWD/venv/bin/python" -c "print(' by', open('$PWD/metadata.yaml').read().split()[1])"`

// readable lists the agents' files that the guest could read, other than programs and what belongs to a charm.
const readable = `cd /var/lib/plenum/machine
	find . -regextype egrep -regex ".*/(bin|juju|tools|cache|charm|storage|resources)" -prune -o \
		-type f -print | while read -r file; do
		! runuser -u guest -- test -r "$PWD/$file" || echo "$file"
	done`

const storageTraces = `find /var/lib/db /var/lib/old 2>/dev/null | sort
	grep -e /var/lib/db -e /var/lib/old /proc/self/mountinfo || true`

// testStorage leaves a unit with storage, for the controller's destruction to remove.
func (s site) testStorage() {
	s.first.Run("mkdir /var/lib/old; touch /var/lib/old/kept")
	s.write(filepath.Join(s.Scratch, "seed.txt"), "seed")
	charm := s.Charm("db", storageMetadata, "", e2etest.Files{".plenum-python.json": "{}"})
	s.Do("deploy", charm, "--to", "0", "--storage", "data=2G", "--resource", "seed="+s.Scratch+"/seed.txt")
	locations := func(unit string) string {
		return s.Exec(unit, `for id in $(storage-list); do
			dir=$(storage-get -s $id location)
			echo "${dir#/var/lib/plenum/machine/units/}$(! mountpoint -q "$dir" || echo , mounted)"
		done`)
	}
	const first = "/var/lib/db/main data, mounted\n/var/lib/db/disks/disks/1, mounted\n/var/lib/old, mounted\n" +
		"unit-db-0/storage/plain/3"
	wantEqual(s.t, "the locations", locations("db/0"), first)
	wantEqual(s.t, "what the guest reads", s.Exec("db/0", asGuest), "seed by db")
	wantEqual(s.t, "the agents' files that are not private", s.first.Run(readable), "")

	// A reboot loses the mounts, and the release made private directories.
	s.first.Run(`umount "/var/lib/db/main data" /var/lib/db/disks/disks/1; test -e "/var/lib/db/main data/new"
		cd /var/lib/plenum/machine; chmod 700 . units units/*`)
	s.Do("agents", "restart", "machine-0")
	wantEqual(s.t, "the locations after a restart", locations("db/0"), first)
	wantEqual(s.t, "what the guest reads after a restart", s.Exec("db/0", asGuest), "seed by db")

	s.Do("add-unit", "db", "--to", "0")
	wantEqual(s.t, "a second unit's locations", locations("db/1"),
		"unit-db-1/storage/data/4\n/var/lib/db/disks/disks/5, mounted\n"+
			"unit-db-1/storage/old/6\nunit-db-1/storage/plain/7")

	s.Do("add-storage", "db/1", "disks")
	s.first.Run("mountpoint /var/lib/db/disks/disks/8")
	s.Do("remove-storage", "disks/8", "--force")
	wantEqual(s.t, "the disks", s.first.Run("ls /var/lib/db/disks/disks"), "1\n5")
	wantText(s.t, s.Run("storage"), "not at /var/lib/old, because storage old/2 is at /var/lib/old")

	// The operator's own file system is neither unmounted nor emptied.
	s.first.Run("cd /var/lib/db/disks/disks/1; mkdir own; mount -t tmpfs tmpfs own; touch own/file")
	s.Do("remove-unit", "db/0")
	wantEqual(s.t, "what the first unit leaves", s.first.Run("cd /var/lib; find db old -type f | sort; ls db"),
		"db/disks/disks/1/new\ndb/disks/disks/1/own/file\nold/kept\nold/new\ndisks")
	s.first.Run("umount -R /var/lib/db/disks/disks/1; rm -r /var/lib/db/disks/disks/1")
}
