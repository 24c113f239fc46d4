package charm_test

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/charm"
)

func TestPackContent(t *testing.T) {
	got := files{
		"metadata.yaml":   "-> meta/data.yaml",
		"meta/data.yaml":  minimalMeta,
		"hooks/install":   "#!/bin/sh\n",
		"hooks/start":     "-> ../src/main.sh",
		"hooks/common.sh": "",
		"src/main.sh":     "",
		"bin/tool*":       "",
		"empty/":          "",
		"revision":        "99",
		".git/config":     "-> /etc/hostname",
		"build/out":       "",
		"src/build/in":    "",
		".jujuignore":     "\ufeff# notes\r\n*.log\r\n!keep.log\r\n/top\r\ncache/\r\ndocs/**\r\n!docs/a\r\n{x,y}\r\n",
		"src/a.log":       "", "keep.log": "",
		"top": "", "src/top": "",
		"src/cache/x": "", "cache": "",
		"docs/a": "", "docs/b": "",
		"{x,y}": "", "x": "",
	}.deployed(t)
	equal(t, got, files{
		"metadata.yaml":   "-> meta/data.yaml",
		"meta/data.yaml":  minimalMeta,
		"hooks/install*":  "#!/bin/sh\n",
		"hooks/start":     "-> ../src/main.sh",
		"hooks/common.sh": "",
		"src/main.sh*":    "",
		"bin/tool*":       "",
		"empty/":          "",
		"revision":        "0\n",
		"src/build/in":    "", "keep.log": "", "src/top": "", "cache": "", "docs/a": "", "x": "",
	})
}

func TestPackIsDeterministic(t *testing.T) {
	want := packBytes(t, fullCharm.dir(t))
	dir := fullCharm.dir(t)
	must(t, os.Chtimes(filepath.Join(dir, "version"), time.Time{}, time.Unix(1e9, 0)))
	must(t, os.Chmod(filepath.Join(dir, "version"), 0o666))
	equal(t, packBytes(t, dir), want)
	equal(t, packBytes(t, saveArchive(t, want)), want)

	unit := t.TempDir()
	must(t, charm.Deploy(saveArchive(t, want), unit, 3))
	equal(t, packBytes(t, unit), want)
}

func TestPackRefusesPaths(t *testing.T) {
	t.Chdir(files{"notes.txt": "hello", "outer/demo/metadata.yaml": minimalMeta, "empty/": "", "piped/": ""}.dir(t))
	must(t, syscall.Mkfifo("piped/pipe", 0o600))
	for path, want := range map[string]string{
		"./postgresql": `cannot read charm "./postgresql": no such file or directory`,
		"notes.txt":    "not a charm archive",
		"empty":        "no metadata.yaml, so this is not a charm",
		"outer":        "there is one in demo/",
		"piped":        `entry "pipe" is not a file`,
		"piped/pipe":   "not a directory or a .charm file",
	} {
		_, err := charm.Pack(t.Context(), path, io.Discard)
		wantError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := charm.Pack(ctx, "outer/demo", io.Discard)
	wantError(t, err, "context canceled")
}

func TestUnsafeArchives(t *testing.T) {
	for _, test := range []struct {
		want    string
		entries []string
	}{
		{`entry "../x" points outside the charm`, []string{"../x", ""}},
		{`entry "a/../../x" points outside the charm`, []string{`a\..\..\x`, ""}},
		{`entry "/x" points outside the charm`, []string{"/x", ""}},
		{`entry "metadata.yaml" appears twice`, []string{"./metadata.yaml", ""}},
		{"control character", []string{"a\nb", ""}},
		{"longer than the limit", []string{strings.Repeat("a/", 600), ""}},
		{`link "a" to "/x" points outside the charm`, []string{"a", "-> /x"}},
		{`link "b" to "d/up/.." points outside the charm`, []string{"d/up", "-> ..", "b", "-> d/up/.."}},
		{`link "a" to "later/../.." points outside the charm`, []string{"a", "-> later/../.."}},
		{`link "a" to "b" is part of a loop`, []string{"a", "-> b", "b", "-> a"}},
		{`link "a" has an empty`, []string{"a", "-> "}},
		{`entry "a/x" would be written through "a"`, []string{"a", "-> b", "a/x", ""}},
		{`entry "a" appears both as a directory and`, []string{"a/x", "", "a", "-> b"}},
	} {
		data := zipOf(t, append([]string{"metadata.yaml", minimalMeta}, test.entries...)...)
		_, err := readArchive(data)
		wantError(t, err, test.want)

		parent := t.TempDir()
		wantError(t, charm.Deploy(saveArchive(t, data), filepath.Join(parent, "charm"), 0), test.want)
		equal(t, list(t, parent), files{})
	}
}

func TestDamagedArchive(t *testing.T) {
	data := zipOf(t, "metadata.yaml", minimalMeta, "payload", "original")
	_, err := readArchive(bytes.Replace(data, []byte("original"), []byte("modified"), 1))
	wantError(t, err, `entry "payload" is damaged`)
	_, err = readArchive(data[:len(data)/2])
	wantError(t, err, "not a charm archive")

	const compressedSize = 20 // its place in an entry of the index
	data[bytes.LastIndex(data, []byte("PK\x01\x02"))+compressedSize+1] = 0xff
	_, err = readArchive(data)
	wantError(t, err, "it overlaps another")
}

func TestArchiveLimits(t *testing.T) {
	_, err := charm.ReadArchive(nil, charm.MaxArchiveSize+1)
	wantError(t, err, "larger than the limit of 1 GiB")

	declare := func(count int, prefix string, size uint64) error {
		var buf bytes.Buffer
		archive := zip.NewWriter(&buf)
		for i := range count {
			_, err := archive.CreateRaw(&zip.FileHeader{Name: prefix + strconv.Itoa(i), UncompressedSize64: size})
			must(t, err)
		}
		must(t, archive.Close())
		_, err := readArchive(buf.Bytes())
		return err
	}
	wantError(t, declare(5, "", 1<<30), "unpacks to more than the limit of 4 GiB")
	wantError(t, declare(1, "", 1<<63), "unpacks to more than the limit of 4 GiB")
	wantError(t, declare(50_001, "", 0), "more than the limit of 50000 files")
	wantError(t, declare(300, strings.Repeat("x", 60_000), 0), "more than the limit of 50000 files")
}
