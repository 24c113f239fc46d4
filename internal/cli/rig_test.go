package cli

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
)

// commandRig runs command lines against a real controller, which the client's files call "ci".
type commandRig struct {
	*controllertest.Controller
	t    *testing.T
	home home.Home
}

func newCommandRig(t *testing.T) commandRig {
	r := commandRig{Controller: controllertest.New(t), t: t, home: home.Home(t.TempDir())}
	t.Setenv("PLENUM_HOME", string(r.home))
	uuid, err := r.State.UUID()
	must(t, err)
	must(t, r.home.Save(home.Controller{
		Name: "ci", Cloud: "none", UUID: uuid, Addresses: []string{r.Address}, CACert: r.CACert,
		User: home.Admin, Password: r.AdminPassword,
		Models: map[string]string{"default": r.Model.UUID}, CurrentModel: "default",
	}, true))
	return r
}

type commandResult struct {
	code     int
	out, err string
}

// try runs a line that starts with the program's name, which is plenum or juju.
func (r commandRig) try(line string) commandResult {
	var out, errOut strings.Builder
	root, words := New(), strings.Fields(line)
	if words[0] == JujuName {
		ActAsJuju(root)
	}
	code := Run(r.t.Context(), root, words[1:], strings.NewReader(""), &out, &errOut)
	return commandResult{code, out.String(), errOut.String()}
}

// run is try for a line that must succeed, and whose output must have the given texts.
func (r commandRig) run(line string, want ...string) commandResult {
	r.t.Helper()
	got := r.try(line)
	if got.code != 0 {
		r.t.Fatalf("%s: %+v", line, got)
	}
	for _, text := range want {
		if !strings.Contains(got.out, text) {
			r.t.Errorf("%s: the output lacks %q:\n%s", line, text, got.out)
		}
	}
	return got
}

// fail is try for a line that must fail with the exit code, and with the text in its error output.
func (r commandRig) fail(line string, code int, want string) {
	r.t.Helper()
	if got := r.try(line); got.code != code || !strings.Contains(got.err, want) {
		r.t.Errorf("%s: got %+v, want the exit code %d and %q", line, got, code, want)
	}
}

// wantJSON checks the whole output of a line, to which it adds --format json. want is a format for fmt.Sprintf.
func (r commandRig) wantJSON(line, want string, args ...any) {
	r.t.Helper()
	var got, wanted any
	out := r.run(line + " --format json").out
	must(r.t, json.Unmarshal([]byte(out), &got))
	must(r.t, json.Unmarshal(fmt.Appendf(nil, want, args...), &wanted))
	if !reflect.DeepEqual(got, wanted) {
		r.t.Errorf("%s:\n got %s\nwant %s", line, out, fmt.Sprintf(want, args...))
	}
}
