package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/plenum-agents/plenum/agent"
)

const sampleConf = `format: 1
tag: unit-app-0
controller: c0ffee
api-addresses: &addresses [127.0.0.1:17070]
ca-cert: |
  line one
  line two
password: "007"
upgraded-to-version: 0.1.0
`

func openConf(t *testing.T, text string) (*agent.Agent, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, agent.ConfigFile), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return agent.Open(dir)
}

func sampleAgent(t *testing.T, more string) *agent.Agent {
	t.Helper()
	a, err := openConf(t, sampleConf+more)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func change(t *testing.T, a *agent.Agent, edit func(*agent.Config)) {
	t.Helper()
	if err := a.Change(edit); err != nil {
		t.Fatal(err)
	}
}

func onDisk(t *testing.T, a *agent.Agent) agent.Config {
	t.Helper()
	reopened, err := agent.Open(a.Dir())
	if err != nil {
		t.Fatal(err)
	}
	return reopened.Config()
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func TestConfigIsPrivate(t *testing.T) {
	rewritten := sampleAgent(t, "")
	change(t, rewritten, func(c *agent.Config) { c.Password = "new" })
	created, err := agent.Create(filepath.Join(t.TempDir(), "new"), rewritten.Config())
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]os.FileMode{
		created.Dir(): 0o700,
		filepath.Join(created.Dir(), agent.ConfigFile):   0o600,
		filepath.Join(rewritten.Dir(), agent.ConfigFile): 0o600,
	} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %v, %v; want the mode %v", path, info, err, want)
		}
	}
}

func TestConfigIsNeverSeenHalfWritten(t *testing.T) {
	const writers = 30
	a := sampleAgent(t, "")
	var wg sync.WaitGroup
	defer wg.Wait()
	for range writers {
		wg.Go(func() {
			if err := a.Change(func(c *agent.Config) {
				n, _ := strconv.Atoi(c.Value("count"))
				c.SetValue("count", strconv.Itoa(n+1))
			}); err != nil {
				t.Error(err)
			}
		})
	}
	done := make(chan struct{})
	go func() { wg.Wait(); close(done) }()
	for !isClosed(done) {
		onDisk(t, a)
	}
	if got := onDisk(t, a).Value("count"); got != strconv.Itoa(writers) {
		t.Errorf("%s changes were kept, of %d", got, writers)
	}
	if entries, _ := os.ReadDir(a.Dir()); len(entries) != 1 {
		t.Errorf("the directory has %v", entries)
	}
}

func TestOnlyAWrittenChangeIsSignalled(t *testing.T) {
	a := sampleAgent(t, "")
	changed := a.Changed()
	change(t, a, func(c *agent.Config) { c.Password = "007" })
	mine := a.Config()
	mine.APIAddresses[0] = "edited"
	mine.SetValue("mine", "edited")
	for want, edit := range map[string]func(*agent.Config){
		`"api-addresses" is empty`: func(c *agent.Config) { c.APIAddresses = nil },
		`"password"`:               func(c *agent.Config) { c.SetValue("password", "clash") },
		`"model"`:                  func(c *agent.Config) { c.SetValue("model", "clash with an empty field") },
	} {
		if err := a.Change(edit); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
	if now := a.Config(); isClosed(changed) || now.APIAddresses[0] != "127.0.0.1:17070" || now.Value("mine") != "" {
		t.Fatalf("the config has changed, to %+v", now)
	}

	change(t, a, func(c *agent.Config) { c.Password = "new" })
	if !isClosed(changed) || isClosed(a.Changed()) || onDisk(t, a).Password != "new" {
		t.Error("a change was not written, or not signalled once")
	}

	if err := os.RemoveAll(a.Dir()); err != nil {
		t.Fatal(err)
	}
	changed = a.Changed()
	err := a.Change(func(c *agent.Config) { c.Password = "lost" })
	if err == nil || isClosed(changed) || a.Config().Password != "new" {
		t.Errorf("a change that could not be written returned %v, and left the password %q", err, a.Config().Password)
	}
}

func TestUnknownKeysAreKept(t *testing.T) {
	a := sampleAgent(t,
		"release: 1.10\nlimits: {disk: 007, tags: [a, b]}\nseeds: *addresses\nmore: {seeds: *addresses}\n")
	awkward := []string{"", "no", "null", "0x10", " two\nlines: here\n", "\t# é\n"}
	change(t, a, func(c *agent.Config) {
		c.APIAddresses, c.LoggingConfig = []string{"127.0.0.1:1"}, "\t<root>=INFO\n"
		for i, text := range awkward {
			c.SetValue(fmt.Sprint("key", i), text)
		}
	})
	saved := onDisk(t, a)
	for i, want := range awkward {
		if got := saved.Value(fmt.Sprint("key", i)); got != want {
			t.Errorf("%q came back as %q", want, got)
		}
	}
	text, err := saved.Marshal()
	if err != nil || !strings.Contains(string(text), "limits: {disk: 007, tags: [a, b]}") ||
		strings.Count(string(text), "127.0.0.1:17070") != 2 || saved.Value("release") != "1.10" {
		t.Errorf("the file has become (%v):\n%s", err, text)
	}
}

func TestConfigAsEditorsSaveIt(t *testing.T) {
	for _, text := range []string{
		"\ufeff" + sampleConf,
		strings.ReplaceAll(sampleConf, "\n", "\r\n"),
		"---\n# mine\n" + strings.TrimSpace(sampleConf),
	} {
		a, err := openConf(t, text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if c := a.Config(); c.Tag.Id() != "app/0" || c.Password != "007" || c.CACert != "line one\nline two\n" {
			t.Errorf("%q was read as %+v", text, c)
		}
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(sampleConf, old, replacement, 1) }
	for want, text := range map[string]string{
		"the file is empty":                            "\n",
		`"format" is missing`:                          edited("format: 1\n", ""),
		"run a newer plenumd":                          "format: 2\ntag: {kind: unit}\n",
		`:2: tag: "app" is not a valid tag`:            edited("unit-app-0", "app"),
		`"password" is missing`:                        edited("password:", "pasword:"),
		`:10: "password" is already defined on line 8`: sampleConf + "password: other\n",
		"nested deeper than the limit":                 sampleConf + "loop: &loop [*loop]\n",
		":10: not UTF-8":                               sampleConf + "owner: Andr\xe9\n",
		":10: cannot unmarshal":                        sampleConf + "model: [a, b]\n",
	} {
		_, err := openConf(t, text)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, agent.ConfigFile) {
			t.Errorf("got %s, want the file's name and %s", got, want)
		}
	}
}
