package cli

import (
	"io"
	"strings"
	"testing"
)

func TestReadNewPassword(t *testing.T) {
	for _, test := range []struct {
		input  string
		prompt bool
		want   string // the password, or the error
	}{
		{" two words \nmore\n", false, " two words "},
		{"no newline", false, "no newline"},
		{"same\r\nsame\r\n", true, "same"},
		{"one\nother\n", true, "the passwords do not match"},
		{"once\n", true, "the passwords do not match"},
		{"\n", false, "the password cannot be empty"},
		{"", true, "the password cannot be empty"},
		{"\xff\n", false, "the password must be UTF-8 text"},
	} {
		c := console{in: strings.NewReader(test.input), err: io.Discard}
		got, err := c.readNewPassword(t.Context(), test.prompt)
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("from %q: got %q, want %q", test.input, got, test.want)
		}
	}
}
