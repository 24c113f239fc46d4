// Command dist builds what is released: for each architecture an archive and a Debian
// package of static programs, and one file of checksums. It runs in the module's root.
package main

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/version"
)

const module = "github.com/plenum-agents/plenum"

// release is what to build.
type release struct {
	source, out string // directories
	version     string
	archs       []string
	buildFlags  []string
	compression int
}

func main() {
	log.SetFlags(0)
	r := release{source: ".", buildFlags: []string{"-trimpath"}, compression: gzip.DefaultCompression}
	flag.StringVar(&r.out, "out", "dist", "the `directory` to write to")
	archs := flag.String("archs", "amd64,arm64", "the architectures, as Go and Debian name them")
	wanted := flag.String("version", "", "the programs' version (default "+version.Current+")")
	flag.Parse()
	r.version, r.archs = cmp.Or(*wanted, version.Current), strings.Split(*archs, ",")
	if err := r.build(); err != nil {
		log.Fatal(err)
	}
}

func (r release) build() error {
	if !version.Valid(r.version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3", r.version)
	}
	built, err := os.MkdirTemp("", "plenum-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(built)
	for _, arch := range r.archs {
		if err := r.compile(arch, filepath.Join(built, arch)); err != nil {
			return err
		}
	}
	docs, err := r.docs()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}

	var sums []byte
	for _, arch := range r.archs {
		programs, err := r.programs(built, arch)
		if err != nil {
			return err
		}
		top := fmt.Sprintf("plenum_%s_linux_%s", r.version, arch)
		for _, product := range []struct {
			name  string
			write func(io.Writer) error
		}{
			{top + ".tar.gz", func(w io.Writer) error {
				return r.writeTar(w, under(top, slices.Concat(programs, docs)))
			}},
			{fmt.Sprintf("plenum_%s_%s.deb", r.version, arch), func(w io.Writer) error {
				return r.writeDeb(w, arch, programs, docs)
			}},
		} {
			sum, err := create(filepath.Join(r.out, product.name), product.write)
			if err != nil {
				return fmt.Errorf("cannot write %s: %w", product.name, err)
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sum, product.name)
		}
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), sums, 0o644)
}

func (r release) compile(arch, dir string) error {
	ldflags := fmt.Sprintf("-ldflags=-s -w -X %s/internal/version.Current=%s", module, r.version)
	args := slices.Concat([]string{"build", "-o", dir + "/", ldflags}, r.buildFlags, []string{"./cmd/..."})
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = r.source, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build for %s: %w\n%s", arch, err, output)
	}
	return nil
}

// create writes a file, and returns its SHA-256.
func create(path string, write func(io.Writer) error) ([]byte, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	err = write(io.MultiWriter(file, hash))
	return hash.Sum(nil), errors.Join(err, file.Close())
}
