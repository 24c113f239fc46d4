// Package printable makes text from workers and users safe to show on a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
)

// Line returns text as one line, with each control character written as its Go escape.
func Line(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
