package proxyupdater

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/files"
)

var (
	// aptHost is what apt can exempt from a proxy. It knows no domains or ranges.
	aptHost = regexp.MustCompile(`^\w[\w.-]*$`)

	// aptSpecial is what could end a value in apt.conf, which has no escapes.
	aptSpecial = regexp.MustCompile(`["\\\s]`)
)

// writeAptConfig makes the file at path say what proxy does, if the host has apt.
func writeAptConfig(path string, proxy api.Proxy) error {
	text := aptConfig(proxy)
	if text == "" {
		return files.Remove(path)
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	mode := fs.FileMode(0o644)
	if strings.Contains(text, "@") {
		mode = 0o600 // it has a password
	}
	return renameio.WriteFile(path, []byte(text), mode, renameio.WithStaticPermissions(mode), renameio.WithTempDir(filepath.Dir(path)))
}

func aptConfig(proxy api.Proxy) string {
	var text strings.Builder
	for _, p := range []struct{ scheme, url string }{{"http", proxy.HTTP}, {"https", proxy.HTTPS}, {"ftp", proxy.FTP}} {
		if p.url == "" {
			continue
		}
		if !strings.Contains(p.url, "://") {
			p.url = "http://" + p.url
		}
		escaped := aptSpecial.ReplaceAllStringFunc(p.url, func(c string) string { return fmt.Sprintf("%%%02X", c[0]) })
		fmt.Fprintf(&text, "Acquire::%s::Proxy \"%s\";\n", p.scheme, escaped)
		for host := range strings.SplitSeq(proxy.NoProxy, ",") {
			if host = strings.TrimSpace(host); aptHost.MatchString(host) {
				fmt.Fprintf(&text, "Acquire::%s::Proxy::%s \"DIRECT\";\n", p.scheme, host)
			}
		}
	}
	return text.String()
}
