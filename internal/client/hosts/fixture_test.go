package hosts_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/clienttest"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// fakeDaemon stands in for plenumd. It logs its subcommand, and fails if the file fail-SUBCOMMAND exists.
const fakeDaemon = `#!/bin/sh
echo "$*" | sed "s|$FIXTURE/||g" >>"$FIXTURE/log"
[ "$1" != bootstrap ] || { mkdir -p "$3/bin" && cp "$0" "$3/bin/plenumd" && cat >"$FIXTURE/request"; }
[ ! -e "$FIXTURE/fail-$1" ] || { echo "ERROR $1 went wrong" >&2; exit 1; }
case $1 in
bootstrap) cat "$FIXTURE/answer" ;;
destroy) rm -r "$3" ;;
esac
`

// fakeSSH stands in for ssh, and connects to nothing. It logs the step that it is asked for,
// and fails if the file fail-STEP exists.
const fakeSSH = `#!/bin/sh
case "$*" in
*-G\ --*) echo "hostname localhost"; exit ;;
*uname*) step=probe ;;
*flock*) step=read ;;
*\ stop\ *) step=stop ;;
*uninstall*) step=uninstall ;;
*) step=install; cat >/dev/null ;;
esac
echo "ssh $step" >>"$FIXTURE/log"
[ ! -e "$FIXTURE/fail-$step" ] || { echo "$step went wrong" >&2; exit 255; }
case $step in
probe) echo system=Linux; echo "arch=$FIXTURE_ARCH"; echo base=debian@13 ;;
install) cat "$FIXTURE/answer" ;;
esac
`

// fixture is a client's home, a fake controller, and a PATH on which plenumd and ssh are the scripts above.
type fixture struct {
	*testing.T
	dir    string
	home   home.Home
	fake   *clienttest.Controller
	report *clienttest.Report
}

func newFixture(t *testing.T) fixture {
	dir := t.TempDir()
	f := fixture{t, dir, home.Home(filepath.Join(dir, "home")), clienttest.NewController(t), &clienttest.Report{}}
	t.Setenv("FIXTURE", dir)
	t.Setenv("FIXTURE_ARCH", runtime.GOARCH)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("SUDO_USER", "")
	answer, err := json.Marshal(f.identity())
	f.must(err)
	f.write("answer", string(answer))
	f.write("plenumd", fakeDaemon)
	f.write("plenum-hook", "")
	f.write("ssh", fakeSSH)
	f.write("log", "")
	f.fake.SetModels()
	return f
}

// identity is what every bootstrap answers.
func (f fixture) identity() params.Bootstrapped {
	return params.Bootstrapped{
		UUID: "c-uuid", Addresses: []string{f.fake.Address}, CACert: f.fake.CACert,
		Models: []params.ModelSummary{{Name: "default", UUID: "default-uuid"}},
	}
}

func (f fixture) write(name, text string) {
	f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o700))
}

// bootstrap creates the controller "c" on a cloud, and returns a session with its model "default".
func (f fixture) bootstrap(cloud string) *client.Session {
	f.must(f.tryBootstrap(cloud))
	f.write("log", "")
	s, err := client.FindModel(f.Context(), f.home, f.report, "")
	f.must(err)
	f.Cleanup(s.Disconnect)
	return s
}

func (f fixture) tryBootstrap(cloud string) error {
	cloud, host, err := hosts.ParseCloud(cloud)
	f.must(err)
	_, err = hosts.Bootstrap(f.Context(), f.home, f.report, hosts.BootstrapOptions{Name: "c", Cloud: cloud, Host: host})
	return err
}

// record returns what the client's files say of the controller "c".
func (f fixture) record() home.Controller {
	f.Helper()
	c, err := f.home.Controller("c")
	f.must(err)
	return c
}

// request returns the input of the last local bootstrap.
func (f fixture) request() (request params.Bootstrap) {
	data, err := os.ReadFile(filepath.Join(f.dir, "request"))
	f.must(err)
	f.must(json.Unmarshal(data, &request))
	return request
}

// wantCommands checks what plenumd and ssh have been asked since the last check.
func (f fixture) wantCommands(want ...string) {
	f.Helper()
	log, err := os.ReadFile(filepath.Join(f.dir, "log"))
	f.must(err)
	f.same(strings.TrimSpace(string(log)), strings.Join(want, "\n"))
	f.write("log", "")
}

func (f fixture) wantEmptyHome() {
	f.Helper()
	if left, err := os.ReadDir(string(f.home)); err != nil || len(left) > 0 {
		f.Errorf("the client's home has %v, %v", left, err)
	}
}

func (f fixture) wantReport(text string) {
	f.Helper()
	if !strings.Contains(f.report.String(), text) {
		f.Errorf("no %q in the report:\n%s", text, f.report)
	}
}

func (f fixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) same(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}
