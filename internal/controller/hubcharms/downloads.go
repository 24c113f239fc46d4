package hubcharms

import (
	"slices"
	"sync"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

// Downloads are the files that are being fetched for one client. The zero value is ready, and safe for concurrent use.
type Downloads struct {
	mu     sync.Mutex
	active []*params.Download
}

// List returns the progress of each download, oldest first.
func (d *Downloads) List() []params.Download {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := []params.Download{}
	for _, download := range d.active {
		list = append(list, *download)
	}
	return list
}

// begin lists a download until end is called. A nil d lists nothing.
func (d *Downloads) begin(name string, size int64) (report func(done, total int64), end func()) {
	if d == nil {
		return nil, func() {}
	}
	download := &params.Download{Name: name, Size: size}
	d.locked(func() { d.active = append(d.active, download) })
	report = func(done, _ int64) { d.locked(func() { download.Done = done }) }
	return report, func() {
		d.locked(func() {
			d.active = slices.DeleteFunc(d.active, func(other *params.Download) bool { return other == download })
		})
	}
}

func (d *Downloads) locked(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
}
