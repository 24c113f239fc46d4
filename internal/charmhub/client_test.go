package charmhub_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charmhub"
	"github.com/plenum-agents/plenum/internal/charmhub/hubtest"
)

const kettleMetadata = "name: kettle\nsummary: Boils\nresources:\n  tea: {type: file, filename: tea.txt}\n"

func kettle(t *testing.T, version string) []byte {
	return hubtest.Zip(t, map[string]string{"metadata.yaml": kettleMetadata, "version": version})
}

// kitchen returns a hub with a charm whose default track is not "latest", and a bundle.
func kitchen(t *testing.T) *hubtest.Hub {
	hub := hubtest.New(t)
	publish := func(revision int, channel string, bases ...string) {
		tea := revision / 2
		hub.Publish(hubtest.Revision{
			Name: "kettle", Revision: revision, Archive: kettle(t, fmt.Sprint(revision)), Bases: bases,
			Resources: []hubtest.Resource{{Name: "tea", Revision: tea, Content: fmt.Sprint("tea ", tea)}},
		}, channel)
	}
	publish(0, "latest/stable", "ubuntu@20.04")
	publish(7, "2/stable", "ubuntu@22.04", "ubuntu@24.04")
	publish(8, "2/stable", "ubuntu@22.04:ppc64el")
	publish(10, "2/edge", "ubuntu@24.04")
	publish(12, "2/edge/fix", "ubuntu@24.04")
	hub.SetDefaultTrack("kettle", "2")
	bundle := hubtest.Zip(t, map[string]string{"bundle.yaml": "applications: {}\n"})
	hub.Publish(hubtest.Revision{Name: "breakfast", Revision: 3, Archive: bundle}, "stable")
	return hub
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newClient returns a client that records its waits, and skips them.
func newClient(t *testing.T, location string) (*charmhub.Client, *[]time.Duration) {
	waits := new([]time.Duration)
	return must(charmhub.New(charmhub.Config{
		Location: location, CacheDir: t.TempDir(),
		Wait: func(_ context.Context, d time.Duration, _ error) error {
			*waits = append(*waits, d)
			return nil
		},
	})), waits
}

// query reads "NAME [channel=C] [revision=N] [base=B] [arch=A] [force]".
func query(text string) charmhub.Query {
	name, rest, _ := strings.Cut(text, " ")
	values := must(url.ParseQuery(strings.ReplaceAll(rest, " ", "&")))
	q := charmhub.Query{
		Name: name, Channel: must(charmhub.ParseChannel(values.Get("channel"))), Force: values.Has("force"),
		Base: must(charmhub.ParseBase(values.Get("base"), values.Get("arch"))),
	}
	if values.Has("revision") {
		q.Revision = new(int)
		must(fmt.Sscan(values.Get("revision"), q.Revision))
	}
	return q
}

func summary(r charmhub.Release, err error) string {
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprintf("%s %d [%s] %s", r.Type, r.Revision, r.Channel, r.Base)
	for _, resource := range r.Resources {
		text += fmt.Sprintf(" %s=%d", resource.Name, resource.Revision)
	}
	return text
}

func checkAnswers(t *testing.T, c *charmhub.Client, answers map[string]string) {
	t.Helper()
	for text, want := range answers {
		want = strings.ReplaceAll(want, "HUB", c.String())
		if got := summary(c.Resolve(t.Context(), query(text))); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// kitchenAnswers hold for the kitchen hub, and for a directory that was filled from it.
var kitchenAnswers = map[string]string{
	"kettle":                         "charm 7 [2/stable] ubuntu@24.04 on amd64 tea=3",
	"kettle base=ubuntu@22.04":       "charm 7 [2/stable] ubuntu@22.04 on amd64 tea=3",
	"kettle arch=ppc64le":            "charm 8 [2/stable] ubuntu@22.04 on ppc64el tea=4",
	"kettle channel=2":               "charm 7 [2/stable] ubuntu@24.04 on amd64 tea=3",
	"kettle channel=beta":            "charm 7 [2/stable] ubuntu@24.04 on amd64 tea=3",
	"kettle channel=edge":            "charm 10 [2/edge] ubuntu@24.04 on amd64 tea=5",
	"kettle channel=edge/fix":        "charm 12 [2/edge/fix] ubuntu@24.04 on amd64 tea=6",
	"kettle channel=latest/edge":     "charm 0 [latest/stable] ubuntu@20.04 on amd64 tea=0",
	"kettle revision=0":              "charm 0 [] ubuntu@20.04 on amd64",
	"kettle revision=7 channel=edge": "charm 7 [2/edge] ubuntu@24.04 on amd64 tea=5",
	"kettle revision=7 channel=9":    "charm 7 [9/stable] ubuntu@24.04 on amd64",
	"breakfast":                      "bundle 3 [latest/stable] any base on amd64",

	"kettle revision=10 base=ubuntu@22.04 force": "charm 10 [] ubuntu@22.04 on amd64",
	"kettle revision=10 base=ubuntu@22.04": `revision 10 of "kettle" was built for ubuntu@24.04 on amd64, ` +
		"and not for ubuntu@22.04 on amd64",
	"kettle revision=99": `"kettle" has no revision 99 on HUB`,
}

func TestResolve(t *testing.T) {
	c, _ := newClient(t, kitchen(t).URL+"/")
	checkAnswers(t, c, kitchenAnswers)
	for text, want := range map[string]string{
		"toaster":                  `charm or bundle "toaster" not found on http://`,
		"kettle channel=9":         `no release in channel 9/stable for any base on amd64; it has 2/edge/fix (`,
		"kettle base=ubuntu@18.04": "latest/stable (ubuntu@20.04 on amd64)",
		"kettle arch=s390x":        "it has one for ubuntu@22.04 on ppc64el, ubuntu@22.04 on amd64",
	} {
		_, err := c.Resolve(t.Context(), query(text))
		wantError(t, err, want)
		if !errors.Is(err, charmhub.ErrNotFound) {
			t.Errorf("%s: %v is not ErrNotFound", text, err)
		}
	}
	_, err := c.Resolve(t.Context(), query("../kettle"))
	wantError(t, err, "is not the name of a charm")
}

func TestParseChannel(t *testing.T) {
	for text, want := range map[string]charmhub.Channel{
		"": {}, "edge": {Risk: "edge"}, "8.0": {Track: "8.0", Risk: "stable"},
		"edge/pr-1":   {Risk: "edge", Branch: "pr-1"},
		"latest/beta": {Track: "latest", Risk: "beta"}, "2/edge/x": {Track: "2", Risk: "edge", Branch: "x"},
	} {
		if got, err := charmhub.ParseChannel(text); got != want || err != nil {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{"/", "2/", "/edge", "2/risky", "2/edge/x/y", "2/edge/", "a b"} {
		_, err := charmhub.ParseChannel(text)
		wantError(t, err, "invalid channel")
	}
}

func TestRefreshIsBatched(t *testing.T) {
	hub := kitchen(t)
	c, _ := newClient(t, hub.URL)
	answers := must(c.Refresh(t.Context(), []charmhub.Query{
		query("kettle channel=2/edge base=ubuntu@24.04"), query("toaster base=ubuntu@24.04"),
		query("kettle channel=2/stable base=ubuntu@22.04"),
	}))
	if answers[0].Release.Revision != 10 || !errors.Is(answers[1].Err, charmhub.ErrNotFound) ||
		answers[2].Release.Revision != 7 || hub.Requests() != 1 {
		t.Errorf("got %+v in %d requests", answers, hub.Requests())
	}
}

func TestRetries(t *testing.T) {
	type faults = []hubtest.Fault
	type waits = []time.Duration
	const second = time.Second
	past := time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat)
	for name, test := range map[string]struct {
		faults faults
		waits  []time.Duration
		err    string
	}{
		"busy":       {faults{{Status: 429, RetryAfter: "2"}, {Status: 503}}, waits{2 * second, 10 * second}, ""},
		"date":       {faults{{Status: 502, RetryAfter: past}}, waits{0}, ""},
		"still busy": {faults{{Status: 504}, {Status: 504}, {Status: 429}}, waits{10 * second, 10 * second}, "3 times"},
		"long wait":  {faults{{Status: 429, RetryAfter: "601"}}, nil, "try again in 10m1s"},
		"broken":     {faults{{Status: 500}}, nil, "the hub answered 500"},
		"hang up":    {faults{{HangUp: true}}, waits{3 * second}, ""},
		"cut short":  {faults{{CutShort: true}}, waits{3 * second}, ""},
		"cut twice":  {faults{{CutShort: true}, {HangUp: true}}, waits{3 * second}, "the connection was cut"},
		"redirect":   {faults{{Redirect: true}}, nil, ""},
	} {
		for _, route := range []hubtest.Route{hubtest.Refresh, hubtest.Download} {
			t.Run(name+" "+string(route), func(t *testing.T) {
				hub := kitchen(t)
				hub.Fail(route, test.faults...)
				c, waited := newClient(t, hub.URL)
				release, err := c.Resolve(t.Context(), query("kettle"))
				if err == nil {
					_, err = c.Download(t.Context(), release.Download, nil)
				}
				if test.err != "" {
					wantError(t, err, test.err)
				} else if err != nil {
					t.Error(err)
				}
				if diff := cmp.Diff(test.waits, *waited); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestDownloadIsCheckedAndCached(t *testing.T) {
	hub := kitchen(t)
	c, _ := newClient(t, hub.URL)
	file := must(c.Resolve(t.Context(), query("kettle"))).Download

	hub.Fail(hubtest.Download, hubtest.Fault{Corrupt: true})
	_, err := c.Download(t.Context(), file, nil)
	wantError(t, err, "its SHA-256 is")
	for want, change := range map[string]func(*charmhub.File){
		"more than the expected": func(f *charmhub.File) { f.Size-- },
		"bytes instead of":       func(f *charmhub.File) { f.Size++ },
		"its SHA-384 is":         func(f *charmhub.File) { f.SHA384 = "00" },
		"cannot be checked":      func(f *charmhub.File) { f.SHA256 = "../x" },
	} {
		wrong := file
		change(&wrong)
		_, err := c.Download(t.Context(), wrong, nil)
		wantError(t, err, want)
	}

	var done int64
	path := must(c.Download(t.Context(), file, func(n, _ int64) { done = n }))
	if done != file.Size {
		t.Errorf("progress ended at %d of %d", done, file.Size)
	}
	write(t, path, "damaged")
	if got := must(os.ReadFile(must(c.Download(t.Context(), file, nil)))); string(got) != string(kettle(t, "7")) {
		t.Errorf("got %q", got)
	}
	must(c.Resource(t.Context(), "kettle", 7, "tea", 0))
	_, err = c.Resource(t.Context(), "kettle", 7, "tea", 99)
	wantError(t, err, `resource "tea" of "kettle" has no revision 99`)

	hub.Close()
	checkAnswers(t, c, map[string]string{"kettle revision=7 channel=stable": kitchenAnswers["kettle"]})
	must(c.Download(t.Context(), file, nil))
	must(c.Resource(t.Context(), "kettle", 7, "tea", 0))
	_, err = c.Resolve(t.Context(), query("kettle"))
	wantError(t, err, `a directory that "plenum download" has filled`)
	if !errors.Is(err, charmhub.ErrUnreachable) {
		t.Errorf("%v is not ErrUnreachable", err)
	}
}

func TestProxy(t *testing.T) {
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(must(url.Parse(kitchen(t).URL))))
	defer proxy.Close()
	resolve := func(p charmhub.Proxy) {
		t.Helper()
		c := must(charmhub.New(charmhub.Config{Location: "http://hub.invalid", CacheDir: t.TempDir(), Proxy: p}))
		checkAnswers(t, c, map[string]string{"kettle": kitchenAnswers["kettle"]})
	}
	for _, name := range []string{"NO_PROXY", "no_proxy", "http_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("HTTP_PROXY", proxy.URL)
	resolve(charmhub.Proxy{})

	closed := httptest.NewServer(nil)
	closed.Close()
	t.Setenv("HTTP_PROXY", closed.URL)
	resolve(charmhub.Proxy{HTTP: proxy.URL})
}

func TestSomethingElseAtTheURL(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"is not a hub":                 http.NotFound,
		"did not answer as a hub does": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		`gave no answer for "kettle"`:  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		`the hub said "no" (odd)`: func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"error-list":[{"code":"odd","message":"no"}]}`)
		},
	} {
		server := httptest.NewServer(handler)
		c, _ := newClient(t, server.URL)
		_, err := c.Resolve(t.Context(), query("kettle"))
		wantError(t, err, want)
		server.Close()
	}
}

func TestLibrary(t *testing.T) {
	hub := hubtest.New(t)
	text := func(patch int) string { return fmt.Sprintf("LIBAPI = 0\nLIBPATCH = %d\nHEAT = %[1]d\n", patch) }
	for _, patch := range []int{4, 5} {
		hub.PublishLibrary(hubtest.Library{Charm: "tea-kettle", Name: "steam", Patch: patch, Content: text(patch)})
	}
	c, _ := newClient(t, hub.URL)
	_, err := c.Library(t.Context(), charm.Library{Charm: "tea-kettle", Name: "steam", API: 1})
	wantError(t, err, "library tea-kettle.steam 1 not found")
	for range 2 { // the second time from the cache
		for want, patch := range map[int]*int{4: new(4), 5: nil} {
			got, err := c.Library(t.Context(), charm.Library{Charm: "tea-kettle", Name: "steam", Patch: patch})
			if got != text(want) {
				t.Errorf("got %q, %v, want patch %d", got, err, want)
			}
		}
		hub.Close()
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	if err != nil {
		t.Fatal(err)
	}
}
