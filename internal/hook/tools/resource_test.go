package tools_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/agent/api"
)

func (c *controller) OpenBlob(context.Context, string) (io.ReadCloser, error) {
	c.downloads++
	return io.NopCloser(strings.NewReader("content\n")), c.err
}

func TestResourceGet(t *testing.T) {
	f := newFixture()
	f.ResourceDir = t.TempDir()
	f.Unit.Resources = map[string]api.Resource{
		"site":    {Filename: "site.tar", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("content\n")))},
		"corrupt": {Filename: "file", SHA256: "00"},
	}
	_, output := f.run(t, `resource-get site; cat "$(resource-get site)"`)
	equal(t, output, f.ResourceDir+"/site/site.tarcontent\n")
	equal(t, f.controller.downloads, 1)

	_, output = f.run(t, "resource-get corrupt 2>&1 | grep -c 'should be 00'; "+
		"cd '"+f.ResourceDir+"'; find . -type f; resource-get other")
	equal(t, output, "1\n./site/site.tar\nERROR resource \"other\" not found: the charm does not declare it\n[1]")
}
