//go:build real

package browser_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"image"
	"image/color"
	"image/png"
	"maps"
	neturl "net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/plenum-agents/plenum/internal/inspect/ui/pagetest"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

var (
	shotFile     = flag.String("png", "", "the file to keep the screenshot in")
	shotSocket   = flag.String("socket", "", "the socket of the agent to show, in place of a stand-in")
	shotEngine   = flag.String("engine", "", "the engine to show, if not the agent's root")
	shotManifold = flag.String("manifold", "uniter", "the manifold to choose")
)

// TestRealScreenshot takes the picture for the manual; see docs/contributing/testing.md.
func TestRealScreenshot(t *testing.T) {
	socket, settled := *shotSocket, "true"
	if socket == "" {
		socket, settled = pagetest.SocketPath(t), `$$(".node[data-state=started]").length == 22`
		pagetest.StartAgent(t, socket, "unit", uitest.Unit(map[string]error{
			"leadership-tracker": errors.New("cannot claim the lease: the store has no leader"),
		}))
	}
	url, _ := pagetest.Serve(t, socket, *shotEngine)
	b := browse(t, url+"#manifold="+neturl.QueryEscape(*shotManifold))
	b.await(`$(".node") && document.getAnimations().length == 0 && ` + settled)
	shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	must(t, err)
	full, err := png.Decode(bytes.NewReader(shot))
	must(t, err)
	var small bytes.Buffer
	must(t, png.Encode(&small, withPalette(full)))
	must(t, os.WriteFile(cmp.Or(*shotFile, filepath.Join(t.TempDir(), "ui.png")), small.Bytes(), 0o644))
	if small.Len() > 300_000 {
		t.Errorf("the screenshot has %d bytes, which is too many for the README", small.Len())
	}
}

// withPalette makes a picture small as a PNG. It keeps the commonest colours, and
// then one of each shade, so that a single red dot stays red.
func withPalette(full image.Image) image.Image {
	pixels := map[color.Color][]image.Point{}
	for y := range full.Bounds().Dy() {
		for x := range full.Bounds().Dx() {
			pixels[full.At(x, y)] = append(pixels[full.At(x, y)], image.Pt(x, y))
		}
	}
	colours := slices.SortedFunc(maps.Keys(pixels),
		func(a, b color.Color) int { return len(pixels[b]) - len(pixels[a]) })
	small := image.NewPaletted(full.Bounds(), nil)
	shades := map[[3]uint32]bool{}
	for _, colour := range colours {
		r, g, b, _ := colour.RGBA()
		shade := [3]uint32{r >> 12, g >> 12, b >> 12}
		if n := len(small.Palette); n < 32 || (n < 256 && !shades[shade]) {
			small.Palette, shades[shade] = append(small.Palette, colour), true
		}
	}
	for colour, points := range pixels {
		index := uint8(small.Palette.Index(colour))
		for _, p := range points {
			small.SetColorIndex(p.X, p.Y, index)
		}
	}
	return small
}
