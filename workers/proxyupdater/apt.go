package proxyupdater

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/files"
)

var (
	// aptHost matches the hosts that apt can exempt from a proxy. apt does not support domain suffixes or address
	// ranges.
	aptHost = regexp.MustCompile(`^\w[\w.-]*$`)

	// aptSpecial matches the characters that could end a value in apt.conf, which has no escape syntax.
	aptSpecial = regexp.MustCompile(`["\\\s]`)
)

// writeAptConfig writes the proxy settings to path, if the host has apt. With no proxy, it removes the file.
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
		mode = 0o600 // a proxy URL contains a password
	}
	return files.WriteBytes(path, []byte(text), mode)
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
			host = strings.TrimSpace(host)
			if aptHost.MatchString(host) {
				fmt.Fprintf(&text, "Acquire::%s::Proxy::%s \"DIRECT\";\n", p.scheme, host)
			}
		}
	}
	return text.String()
}
