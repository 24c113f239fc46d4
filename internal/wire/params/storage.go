package params

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/wire/constraints"
)

// DirectoryPool is Juju's name for storage that is a directory on the machine's own disk.
const DirectoryPool = "rootfs"

// StorageDirective says how much of a charm's named storage each unit gets.
type StorageDirective struct {
	Pool  string `json:"pool,omitempty"`
	Size  uint64 `json:"size,omitempty"` // in MiB
	Count *int   `json:"count,omitempty"`
}

// Instances returns the number of instances that the directive requests, or an error if it is not supported.
// The charm's minimum size is in MiB.
func (d StorageDirective) Instances(name string, minimumSize uint64) (int, error) {
	switch {
	case d.Pool != "" && d.Pool != DirectoryPool:
		return 0, fmt.Errorf("cannot use the pool %q for storage %q: the only pool is %s, "+
			"which is a directory on the unit's machine", d.Pool, name, DirectoryPool)
	case d.Size != 0 && d.Size < minimumSize:
		return 0, fmt.Errorf("cannot give storage %q a size of %dM: the charm needs at least %dM",
			name, d.Size, minimumSize)
	case d.Count == nil:
		return 1, nil
	}
	return *d.Count, nil
}

// String returns the directive as ParseStorage reads it, without the name.
func (d StorageDirective) String() string {
	var parts []string
	if d.Pool != "" {
		parts = append(parts, d.Pool)
	}
	if d.Count != nil {
		parts = append(parts, strconv.Itoa(*d.Count))
	}
	if d.Size != 0 {
		parts = append(parts, fmt.Sprintf("%dM", d.Size))
	}
	return strings.Join(parts, ",")
}

// StorageDirectives returns a directive for each name that has a count.
func StorageDirectives(counts map[string]int, sizes map[string]uint64) map[string]StorageDirective {
	all := map[string]StorageDirective{}
	for name, count := range counts {
		all[name] = StorageDirective{Count: &count, Size: sizes[name]}
	}
	return all
}

// ParseStorage reads Juju's NAME=POOL,COUNT,SIZE, whose parts are optional and in any order.
func ParseStorage(arg string) (name string, directive StorageDirective, err error) {
	name, parts, _ := strings.Cut(arg, "=")
	malformed := fmt.Errorf("expected storage as NAME=COUNT, NAME=SIZE or NAME=COUNT,SIZE, got %q", arg)
	for part := range strings.SplitSeq(parts, ",") {
		count, err := strconv.Atoi(part)
		isSize := err != nil && part != "" && strings.ContainsAny(part[:1], "-.0123456789")
		switch {
		case part == "": // as in rootfs,,10G
		case err == nil && directive.Count == nil:
			directive.Count = &count
		case isSize && directive.Size == 0:
			// A size of storage may also be written as 10GB or 10GiB.
			short := strings.TrimSuffix(strings.TrimSuffix(part, "iB"), "B")
			if directive.Size, err = constraints.ParseSize(short); err != nil {
				return "", directive, fmt.Errorf("invalid size %q for storage %q: %w", part, name, err)
			}
		case err != nil && !isSize && directive.Pool == "":
			directive.Pool = part
		default:
			return "", directive, malformed
		}
	}
	if name == "" || directive == (StorageDirective{}) {
		return "", directive, malformed
	}
	return name, directive, nil
}

// ParseAddedStorage is ParseStorage for storage that is added to a unit. A name alone means one instance.
func ParseAddedStorage(arg string) (name string, directive StorageDirective, err error) {
	if name, parts, _ := strings.Cut(arg, "="); name != "" && parts == "" {
		return name, directive, nil
	}
	name, directive, err = ParseStorage(arg)
	if err == nil && directive.Count != nil && *directive.Count < 1 {
		err = fmt.Errorf("cannot add %d of storage %q: the count must be at least 1", *directive.Count, name)
	}
	return name, directive, err
}
