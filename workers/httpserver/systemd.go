package httpserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/coreos/go-systemd/v22/activation"
)

// activatedFiles stay open for the life of the process, so that a restarted listener finds its socket again.
var activatedFiles = sync.OnceValue(func() []*os.File { return activation.Files(true) })

func activatedSocket(name string) (net.Listener, error) {
	var names []string
	var matches []*os.File
	for _, file := range activatedFiles() {
		names = append(names, file.Name())
		if name == "" || file.Name() == name {
			matches = append(matches, file)
		}
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("systemd has passed no socket to this process")
	case len(matches) != 1:
		return nil, fmt.Errorf("the name must match one socket, and systemd has passed %q", names)
	}
	return net.FileListener(matches[0])
}
