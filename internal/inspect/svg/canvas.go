package svg

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"
	"unicode"
)

const fonts = "Inter, system-ui, Helvetica, Arial, sans-serif"

// Font sizes.
const (
	headingSize = 16
	nameSize    = 13
	smallSize   = 11.5
)

// canvas collects SVG. It uses attributes and no styles, so that the picture looks
// the same in a file, and in a page whose policy forbids inline styles.
type canvas struct{ strings.Builder }

// printf writes a line of markup. Every string in args is escaped, so nothing but
// the format can add an element or an attribute.
func (c *canvas) printf(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(arg)) // a Builder cannot fail
			args[i] = escaped.String()
		case float64:
			args[i] = math.Round(arg*10)/10 + 0 // adding 0 turns -0 into 0
		}
	}
	fmt.Fprintf(c, format+"\n", args...)
}

func (c *canvas) text(x, y, size float64, colour, text string) {
	c.printf(`<text x="%v" y="%v" font-size="%v" fill="%s">%s</text>`, x, y, size, colour, text)
}

// picture is a drawing whose top left corner is at the origin.
type picture struct {
	canvas
	width, height float64
}

// paste copies another picture in, and grows to hold it.
func (p *picture) paste(other *picture, x, y float64) {
	p.printf(`<g transform="translate(%v %v)">`, x, y)
	p.WriteString(other.String())
	p.printf(`</g>`)
	p.width, p.height = max(p.width, x+other.width), max(p.height, y+other.height)
}

// document returns the picture as an svg element, on a background.
func (p *picture) document(margin float64, background string) string {
	var c canvas
	width, height := math.Ceil(p.width+2*margin), math.Ceil(p.height+2*margin)
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%v" height="%v" `+
		`viewBox="%v %v %[1]v %[2]v" font-family="%[5]s">`,
		width, height, -margin, -margin, fonts)
	c.printf(`<rect x="%v" y="%[1]v" width="%v" height="%v" fill="%s"/>`, -margin, width, height, background)
	return c.String() + p.String() + "</svg>\n"
}

// textWidth estimates the width of text, generously, since the font is the viewer's.
func textWidth(text string, size float64) (width float64) {
	for _, r := range text {
		width += runeWidth(r) * size
	}
	return width
}

func runeWidth(r rune) float64 {
	switch {
	case strings.ContainsRune("ijl .,:;'·|!", r):
		return 0.3
	case strings.ContainsRune(`ftr-/()"`, r):
		return 0.43
	case strings.ContainsRune("mwMW@%…", r), r >= 0x2e80: // from there on, scripts are full width
		return 1
	case unicode.IsUpper(r):
		return 0.74
	default:
		return 0.62
	}
}

// fit returns the length of the longest prefix of text that fits in width.
func fit(text string, size, width float64) int {
	for i, r := range text {
		width -= runeWidth(r) * size
		if width < -0.01 {
			return i
		}
	}
	return len(text)
}

// clip shortens text to fit in width.
func clip(text string, size, width float64) string {
	if fit(text, size, width) == len(text) {
		return text
	}
	return text[:fit(text, size, width-size)] + "…"
}

// wrap breaks text into lines that fit in width, at spaces where it can.
func wrap(text string, size, width float64) (lines []string) {
	for end := fit(text, size, width); end < len(text); end = fit(text, size, width) {
		if space := strings.LastIndexByte(text[:end], ' '); space > 0 {
			end = space + 1
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
	return append(lines, text)
}
