package uniter

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"testing"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/workers/internal/outage"
)

func TestADownloadResumesAfterAnOutage(t *testing.T) {
	t.Parallel()
	c := controllertest.New(t)
	filler := make([]byte, 16<<20) // more than the sockets can buffer
	rand.Read(filler)
	c.Deploy("app", 1, controllertest.Files{"filler": string(filler)})
	a, conn := c.NewAgent("app/0"), c.Dial("app/0")
	if err := a.Change(func(cfg *agent.Config) { cfg.Password = cfg.OldPassword }); err != nil {
		t.Fatal(err)
	}
	unit, err := conn.Unit().Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	link := outage.NewLink(a, conn)
	defer link.Close()
	content, err := toolAPI{link: link}.OpenBlob(t.Context(), unit.Charm.SHA256)
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()

	hash := sha256.New()
	if _, err := io.CopyN(hash, content, 1000); err != nil {
		t.Fatal(err)
	}
	c.StopAPI()
	c.StartAPI()
	if _, err := io.Copy(hash, content); err != nil {
		t.Fatal(err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != unit.Charm.SHA256 {
		t.Errorf("the download has the SHA-256 %s, want %s", got, unit.Charm.SHA256)
	}
}
