//go:build real

package browser_test

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chromedp/chromedp"
)

var shotDir = flag.String("shots", "", "a directory to keep screenshots in; see docs/contributing/testing.md")

// shoot keeps a screenshot, if -shots asks for them.
func (b browser) shoot(name string) {
	b.t.Helper()
	if *shotDir == "" {
		return
	}
	b.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	evaluate[bool](b, `document.getAnimations().every((a) => (a.finish(), true))`)
	shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	must(b.t, err)
	full, err := png.Decode(bytes.NewReader(shot))
	must(b.t, err)
	var small bytes.Buffer
	must(b.t, png.Encode(&small, withPalette(full)))
	must(b.t, os.WriteFile(filepath.Join(*shotDir, name+".png"), small.Bytes(), 0o644))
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
