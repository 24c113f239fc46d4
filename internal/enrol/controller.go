package enrol

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/plenum-agents/plenum/internal/binaries"
	"github.com/plenum-agents/plenum/internal/remote"
)

// The request comes last, so an archive that is cut short starts nothing.
const controllerScript = `tar -xmo -f -
./plenumd install controller <request
`

// Programs are the paths of a plenumd and a plenum-hook for the client's architecture.
// Those for others are beside that plenumd.
type Programs struct{ Daemon, Hook string }

// layout returns the files for a controller of the given architecture, by their names there.
func (p Programs) layout(arch string) (map[string]string, error) {
	dir := filepath.Dir(p.Daemon)
	byArch := map[string]Programs{runtime.GOARCH: p}
	for _, other := range binaries.OtherArchitectures(dir) {
		byArch[other] = Programs{filepath.Join(binaries.Dir(dir, other), binaries.Daemon), filepath.Join(binaries.Dir(dir, other), binaries.Hook)}
	}
	if _, found := byArch[arch]; !found {
		return nil, fmt.Errorf("there are no agent binaries for the host's architecture, %s: build plenumd and plenum-hook with GOARCH=%[1]s into %s",
			arch, binaries.Dir(dir, arch))
	}
	files := map[string]string{}
	for other, programs := range byArch {
		to := "linux_" + other
		if other == arch {
			to = ""
		}
		files[path.Join(to, binaries.Daemon)], files[path.Join(to, binaries.Hook)] = programs.Daemon, programs.Hook
	}
	return files, nil
}

// Controller sends a host the programs, and bootstraps there. The request and the
// answer are those of `plenumd bootstrap`. A failure leaves nothing on the host.
func Controller(ctx context.Context, host remote.SSH, arch string, programs Programs, request []byte) (answer []byte, err error) {
	files, err := programs.layout(arch)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			return nil, err
		}
	}
	archive, w := io.Pipe()
	var sending sync.WaitGroup
	defer sending.Wait()
	defer archive.Close()
	sending.Go(func() { w.CloseWithError(writeArchive(w, files, request)) })
	return remote.Run(ctx, host, archive, "sh", "-c", staged(controllerScript))
}

func writeArchive(w io.Writer, files map[string]string, request []byte) error {
	archive := tar.NewWriter(w)
	add := func(name string, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	for name, file := range files {
		content, err := os.ReadFile(file)
		if err == nil {
			err = add(name, content)
		}
		if err != nil {
			return err
		}
	}
	if err := add("request", request); err != nil {
		return err
	}
	return archive.Close()
}
