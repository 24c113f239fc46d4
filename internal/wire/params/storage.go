package params

import (
	"fmt"
	"strconv"
	"strings"
)

// directoryPool is Juju's name for storage that is a directory on the machine's own disk.
const directoryPool = "rootfs"

// StorageDirective says how much of a charm's named storage each unit gets.
type StorageDirective struct {
	Pool  string `json:"pool,omitempty"`
	Size  uint64 `json:"size,omitempty"` // in MiB
	Count *int   `json:"count,omitempty"`
}

// Instances returns the number of instances that the directive requests, or an error if it is not supported.
func (d StorageDirective) Instances(name string) (int, error) {
	switch {
	case d.Pool != "" && d.Pool != directoryPool:
		return 0, fmt.Errorf("cannot use the pool %q for storage %q: "+
			"it is a directory on its unit's machine, so give only a count", d.Pool, name)
	case d.Size != 0:
		return 0, StorageSizeError(name)
	case d.Count == nil:
		return 1, nil
	}
	return *d.Count, nil
}

// StorageSizeError returns the error for a directive that gives a size for the named storage.
func StorageSizeError(name string) error {
	return fmt.Errorf("cannot reserve a size for storage %q: "+
		"it is a directory that shares its machine's disk, so give only a count", name)
}

// ParseStorage reads Juju's NAME=POOL,COUNT,SIZE, whose parts are optional and in any order.
func ParseStorage(arg string) (name string, directive StorageDirective, err error) {
	name, parts, _ := strings.Cut(arg, "=")
	for part := range strings.SplitSeq(parts, ",") {
		switch count, err := strconv.Atoi(part); {
		case name == "" || part == "" || (err == nil && directive.Count != nil):
			return "", directive, fmt.Errorf("expected storage as NAME=COUNT, got %q", arg)
		case err == nil:
			directive.Count = &count
		case part[0] >= '0' && part[0] <= '9':
			return "", directive, StorageSizeError(name)
		default:
			directive.Pool = part
		}
	}
	return name, directive, nil
}
