package yamldoc_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
)

func TestStringsStayAsTyped(t *testing.T) {
	want := map[string]string{"v": "1.10", "ok": "no", "none": "", "face": "😀", "again": "1.10"}
	for _, text := range []string{
		"v: &v 1.10\nok: no\nnone:\nface: 😀\nagain: *v\n",
		"\ufeff---\r\nv: '1.10'\r\nok: !!binary bm8=\r\nnone: ~\r\nface: 😀\r\n<<: {again: 1.10}",
		"\ufeff" + `{"v": "1.10", "ok": "no", "none": null, "face": "\ud83d\ude00", "again": "1.10"}`,
	} {
		got, err := yamldoc.Strings("f", []byte(text))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestStringsErrorsQuoteNoValue(t *testing.T) {
	aliases := "a: &a " + strings.Repeat("hush", 1<<16)
	for i := range 100 {
		aliases += fmt.Sprintf("\nk%d: *a", i)
	}
	for want, text := range map[string]string{
		"f:1: expected a mapping":               "hush",
		"f:2: b: expected a single value":       "a: 1\nb: [hush]",
		`f:2: "a" is already defined on line 1`: "a: hush\na: hush",
		"f:2: not UTF-8":                        "a: 1\nb: hush\xe9",
		"f:1: a: not UTF-8":                     "a: !!binary /w==",
		"must be quoted":                        "a: *hush",
		"expands to more than the limit":        aliases,
		"larger than the limit of 4 MiB":        "a: " + strings.Repeat("hush", 1<<20),
	} {
		if _, err := yamldoc.Strings("f", []byte(text)); !strings.Contains(fmt.Sprint(err), want) ||
			strings.Contains(err.Error(), "hush") {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

func FuzzStrings(f *testing.F) {
	fuzztest.Seed(f, 500, "a: &a 1.10\nb: *a\n<<: {c: !!binary bm8=}\nd: |\n  text\n",
		`{"a": "\ud83d\ude00", "b": null}`)
	f.Fuzz(func(t *testing.T, text string) {
		values, err := yamldoc.Strings("file", []byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for key, value := range values {
			if !utf8.ValidString(key + value) {
				t.Errorf("%q: %q is not text", key, value)
			}
		}
	})
}

func TestEverySyntaxErrorHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: 1\n```":            "f:1: a Markdown code fence",
		"a:\n\tb: 1":                    "f:2: found character that cannot start any token; indent with spaces",
		"a: 1\nb: *.example.com":        "f:2: ",
		"a: 1\nb: *c":                   "f:2: an alias of an unknown anchor",
		"a: 1\n\nb: \x1b[0m":            "f:3: control characters",
		"a:\u00a01\nb: 2":               "f:1: YAML does not treat a no-break space",
		"a:\n\u00a0\u00a0default: true": "f:2: the line is indented with a no-break space",
	} {
		if err := yamldoc.Parse("f", []byte(text)).Err(); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestText(t *testing.T) {
	for data, want := range map[string]string{
		"":                              "",
		"\xff\xfe":                      "",
		"\ufeffé\r\nb\r":                "é\nb\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00":  "é\n",
		"\xfe\xff\x00a\xd8\x3d\xde\x00": "a😀",
		"a\ncaf\xe9\n":                  "f:2: not UTF-8 text; save the file as UTF-8",
		"\ufeffa\ncaf\xe9\n":            "f:2: not UTF-8 text; save the file as UTF-8",
		"a\x00:\x00":                    "f:1: not UTF-8 text; save the file as UTF-8", // UTF-16 with no mark
		"\xff\xfe\x00\x00a\x00\x00\x00": "f:1: not UTF-8 text; save the file as UTF-8", // UTF-32
	} {
		got, err := yamldoc.Text("f", []byte(data))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
}
