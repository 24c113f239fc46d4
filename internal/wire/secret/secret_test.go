package secret_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/wire/secret"
)

func TestParseURI(t *testing.T) {
	const model = "01234567-89ab-cdef-0123-456789abcdef"
	id := secret.NewID()
	for uri, want := range map[string]string{
		id:                                  id,
		secret.URI(id):                      id,
		"secret://" + model + "/" + id:      id,
		"secret:" + id[1:]:                  "",
		"secret:" + id + "/1":               "",
		"secret://f" + model[1:] + "/" + id: "",
	} {
		if got, err := secret.ParseURI(uri, model); got != want || (err == nil) != (want != "") {
			t.Errorf("%s is %q, %v; want %q", uri, got, err, want)
		}
	}
}

func read(path string) ([]byte, error) {
	return fs.ReadFile(fstest.MapFS{
		"pem":    {Data: []byte("a\nb\n")},
		"yaml":   {Data: []byte("pin: 0123\nraw#base64: /w==\nuser: file\n")},
		"json":   {Data: []byte(`{"face": "\ud83d\ude00"}`)},
		"anchor": {Data: []byte("key: *hunter2\n")},
		"nested": {Data: []byte("key: [hunter2]\n")},
	}, path)
}

func TestParseContent(t *testing.T) {
	for file, want := range map[string]map[string]string{
		"yaml": {"pin": "0123", "raw#base64": "/w==", "user": "a=b", "cert": "a\nb\n"},
		"json": {"face": "😀", "user": "a=b", "cert": "a\nb\n"},
	} {
		content, err := secret.ParseContent(file, []string{"user=a=b", "cert#file=pem"}, read)
		if diff := cmp.Diff(want, secret.Text(content)); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", file, err, diff)
		}
		if printed := fmt.Sprint(content); printed != "(secret)" {
			t.Errorf("content prints as %s", printed)
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for _, test := range []struct{ file, arg, want string }{
		{"", "hunter2", "expected KEY=VALUE as item 1"},
		{"", "ab=hunter2", `key "ab" not valid`},
		{"", "key#base64=hunter2", "not valid base64"},
		{"", "key=" + strings.Repeat("hunter2", 110_000), "the limit is 1000000"},
		{"", "key#file=absent", `cannot read the value of "key"`},
		{"anchor", "key=x", "must be quoted"},
		{"nested", "key=x", "nested:1: key: expected a single value"},
	} {
		_, err := secret.ParseContent(test.file, []string{test.arg}, read)
		if text := fmt.Sprint(err); !strings.Contains(text, test.want) || strings.Contains(text, "hunter2") {
			t.Errorf("got %.200q, want %q and no value", text, test.want)
		}
	}
}
