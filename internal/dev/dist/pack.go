package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// stamp is the time of every file, so that the same source gives the same bytes.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// writeTar writes a compressed archive, with the directories that lead to each entry.
func (r release) writeTar(w io.Writer, entries []entry) error {
	compressed, err := gzip.NewWriterLevel(w, r.compression)
	if err != nil {
		return err
	}
	archive, made := tar.NewWriter(compressed), map[string]bool{}
	for _, e := range entries {
		for i, c := range e.name {
			if dir := e.name[:i+1]; c == '/' && !made[dir] {
				made[dir] = true
				if err := write(archive, tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}, nil); err != nil {
					return err
				}
			}
		}
		header := tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: 0o644}
		if e.target != "" {
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, e.target, 0o777
		} else if e.executable {
			header.Mode = 0o755
		}
		if err := write(archive, header, e.content); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return compressed.Close()
}

func write(archive *tar.Writer, header tar.Header, content []byte) error {
	header.Size, header.ModTime, header.Uname, header.Gname = int64(len(content)), stamp, "root", "root"
	header.Format = tar.FormatGNU // dpkg does not read PAX
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

const control = `Package: plenum
Version: %s
Architecture: %s
Maintainer: The Plenum authors
Installed-Size: %d
Section: admin
Priority: optional
Suggests: openssh-client, python3, python3-pip
Description: run Juju machine charms locally, on LXD or over SSH
 The plenum client, the plenumd agent and the hook tools. Nothing is
 started until "plenum bootstrap".
`

// writeDeb writes a package as deb(5) describes it. The programs stay together, since
// each looks for the others beside itself.
func (r release) writeDeb(w io.Writer, arch string, programs, docs []entry) error {
	entries := slices.Concat(under("usr/lib/plenum", programs), under("usr/share/doc/plenum", docs))
	size := 0
	for _, name := range commands {
		entries = append(entries, entry{name: "usr/bin/" + name, target: "../lib/plenum/" + name})
	}
	for i, e := range entries {
		entries[i].name, size = "./"+e.name, size+len(e.content)
	}
	// Debian sorts 1.0.0~rc1 before 1.0.0, but 1.0.0-rc1 after it.
	fields := fmt.Appendf(nil, control, strings.ReplaceAll(r.version, "-", "~"), arch, size>>10)

	var controlTar, dataTar bytes.Buffer
	if err := r.writeTar(&controlTar, []entry{{name: "./control", content: fields}}); err != nil {
		return err
	}
	if err := r.writeTar(&dataTar, entries); err != nil {
		return err
	}
	return writeAr(w, []entry{
		{name: "debian-binary", content: []byte("2.0\n")},
		{name: "control.tar.gz", content: controlTar.Bytes()},
		{name: "data.tar.gz", content: dataTar.Bytes()},
	})
}

// writeAr writes an ar(5) archive, which is the outer format of a Debian package.
func writeAr(w io.Writer, members []entry) error {
	if _, err := io.WriteString(w, "!<arch>\n"); err != nil {
		return err
	}
	for _, member := range members {
		size := len(member.content)
		header := fmt.Sprintf("%-16s%-12d0     0     100644  %-10d`\n", member.name, stamp.Unix(), size)
		padding := strings.Repeat("\n", size%2)
		if _, err := fmt.Fprintf(w, "%s%s%s", header, member.content, padding); err != nil {
			return err
		}
	}
	return nil
}
