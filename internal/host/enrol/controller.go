package enrol

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/host/remote"
)

// The request comes last, so an archive that is cut short starts nothing.
const controllerScript = `tar -xmo -f -
./plenumd install controller <request
`

// Programs are the paths of a plenumd and a plenum-hook for the client's architecture. The
// programs for other architectures are in directories beside that plenumd.
type Programs struct {
	Daemon, Hook string
	// Backup, if set, is a file to send with the programs. The request must refer to it as BackupName.
	Backup string
}

// BackupName is the path of a backup on the host that it has been sent to.
const BackupName = "backup.zip"

// layout returns the local files to send to a controller of the given architecture, keyed by their paths on its host.
func (p Programs) layout(arch string) (map[string]string, error) {
	dir := filepath.Dir(p.Daemon)
	byArch := map[string]Programs{runtime.GOARCH: p}
	for _, other := range binaries.OtherArchitectures(dir) {
		byArch[other] = Programs{
			Daemon: filepath.Join(binaries.Dir(dir, other), binaries.Daemon),
			Hook:   filepath.Join(binaries.Dir(dir, other), binaries.Hook),
		}
	}
	if _, found := byArch[arch]; !found {
		return nil, fmt.Errorf("there are no agent binaries for the host's architecture, %s: "+
			"build plenumd and plenum-hook with GOARCH=%[1]s into %s",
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
	if p.Backup != "" {
		files[BackupName] = p.Backup
	}
	return files, nil
}

// Controller sends a host the programs, and bootstraps there. The request and the
// answer are those of `plenumd bootstrap`. A failure leaves nothing on the host.
func Controller(
	ctx context.Context, host remote.SSH, arch string, programs Programs, request []byte,
) (answer []byte, err error) {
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
	return remote.Run(ctx, host, archive, "sh", "-c", inTempDir(controllerScript))
}

func writeArchive(w io.Writer, files map[string]string, request []byte) error {
	archive := tar.NewWriter(w)
	for name, path := range files {
		if err := addFile(archive, name, path); err != nil {
			return err
		}
	}
	if err := add(archive, "request", int64(len(request)), bytes.NewReader(request)); err != nil {
		return err
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return add(archive, name, info.Size(), file)
}

func add(archive *tar.Writer, name string, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}
