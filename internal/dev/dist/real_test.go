//go:build real

package main

import (
	"compress/gzip"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

// run runs a command in dir, and returns its trimmed output.
func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

// mainJob deploys a charm with the programs in bin, from a directory outside the checkout.
func mainJob(t *testing.T, bin, charm string) *e2etest.Controller {
	t.Helper()
	c := e2etest.New(t)
	// Without e2etest.Main, the programs are found on PATH.
	c.Via = []string{"env", "-C", c.Scratch, "PATH=" + bin + ":/usr/bin:/bin"}
	c.Bootstrap()
	c.Do("deploy", charm)
	if got := c.Unit("greeter/0").Workload; got.Current != "active" {
		t.Errorf("the unit is %+v", got)
	}
	return c
}

const greeter = "docs/examples/charms/greeter"

// Only the host's architecture is built, and with no flags of its own, so that this shares Go's
// build cache with the other tests.
func TestRealRelease(t *testing.T) {
	t.Parallel()
	r := release{
		source: e2etest.Source(), out: t.TempDir(), version: "1.2.3-rc1",
		archs: []string{runtime.GOARCH}, compression: gzip.NoCompression,
	}
	if err := r.build(); err != nil {
		t.Fatal(err)
	}
	top, deb := "plenum_1.2.3-rc1_linux_"+runtime.GOARCH, "plenum_1.2.3-rc1_"+runtime.GOARCH+".deb"
	if got := run(t, r.out, "sha256sum", "--check", "--strict", "SHA256SUMS"); strings.Count(got, "\n") != 1 {
		t.Errorf("want two files checked, got %s", got)
	}

	t.Run("archive", func(t *testing.T) {
		run(t, r.out, "tar", "-xzf", top+".tar.gz")
		dir := filepath.Join(r.out, top)
		for _, name := range commands {
			program, err := elf.Open(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			program.Close()
			if program.Section(".interp") != nil {
				t.Errorf("%s is not static", name)
			}
		}
		run(t, dir, "grep", "-q", "^======== go.etcd.io/etcd/server", "THIRD-PARTY-LICENCES")
		if got := mainJob(t, dir, filepath.Join(dir, greeter)).Run("version"); !strings.Contains(got, r.version) {
			t.Errorf("the version is %s", got)
		}
	})

	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		run(t, root, "mkdir", "-p", "var/lib/dpkg")
		dpkg := []string{"dpkg", "--root", root, "--log", "/dev/null", "--force-not-root"}
		run(t, r.out, append(dpkg, "--install", deb)...)
		if got := run(t, root, append(dpkg, "--status", "plenum")...); !strings.Contains(got, "Version: 1.2.3~rc1") {
			t.Errorf("dpkg says:\n%s", got)
		}
		mainJob(t, filepath.Join(root, "usr/bin"), filepath.Join(root, "usr/share/doc/plenum", greeter))
	})
}

func TestRealGoInstall(t *testing.T) {
	t.Parallel()
	repo, bin := t.TempDir(), t.TempDir()
	git := []string{
		"git", "--git-dir", repo, "--work-tree", e2etest.Source(),
		"-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgSign=false",
	}
	run(t, repo, "git", "init", "--bare", "--initial-branch=main")
	run(t, e2etest.Source(), append(git, "add", "--all")...)
	run(t, e2etest.Source(), append(git, "commit", "--no-verify", "--message", "As it is now")...)

	// Another module cache would mean compiling every dependency again.
	cache := run(t, repo, "go", "env", "GOMODCACHE")
	run(t, e2etest.Source(), "go", "mod", "download")
	run(t, e2etest.Source(), "go", "mod", "graph") // which fetches the go.mod of each
	t.Cleanup(func() { forget(t, cache, run(t, repo, "git", "rev-parse", "--short=12", "main")) })
	run(t, bin, "env", "GOBIN="+bin, "CGO_ENABLED=0", "GOPRIVATE="+filepath.Dir(module), "GOSUMDB=off",
		"GOPROXY=file://"+cache+"/cache/download",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repo+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"go", "install", module+"/cmd/...@main")

	run(t, bin, "cp", "-r", e2etest.Source(greeter), ".")
	mainJob(t, bin, filepath.Join(bin, "greeter"))
}

// forget takes a commit of this module, and Go's clone of it, out of the module cache.
func forget(t *testing.T, cache, commit string) {
	unpacked, _ := filepath.Glob(filepath.Join(cache, module+"@*-"+commit))
	downloaded, _ := filepath.Glob(filepath.Join(cache, "cache/download", module, "@v", "*-"+commit+".*"))
	doomed := append(unpacked, downloaded...)
	clones, _ := filepath.Glob(filepath.Join(cache, "cache/vcs/*.info"))
	for _, path := range clones {
		if origin, _ := os.ReadFile(path); strings.HasSuffix(string(origin), module) {
			doomed = append(doomed, path, strings.TrimSuffix(path, ".info"))
		}
	}
	for _, path := range doomed {
		if err := files.RemoveAll(path); err != nil {
			t.Error(err)
		}
	}
}
