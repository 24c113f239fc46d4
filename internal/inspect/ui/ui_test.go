package ui_test

import (
	"bufio"
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/inspect/ui"
	"github.com/plenum-agents/plenum/internal/inspect/ui/pagetest"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

// stream is the updates that one page gets.
type stream struct {
	t     *testing.T
	lines *bufio.Reader
}

func watch(t *testing.T, url, query string) stream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"live?"+query, nil)
	must(t, err)
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	return stream{t, bufio.NewReader(resp.Body)}
}

// await returns the first update that has all of the parts.
func (s stream) await(parts ...string) (page string) {
	s.t.Helper()
	for slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(page, part) }) {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			s.t.Fatalf("no update has %q: %v; the last was:\n%s", parts, err, page)
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			must(s.t, json.Unmarshal([]byte(data), &page))
		}
	}
	return page
}

func wantNone(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(page, part) {
			t.Errorf("the page has %q:\n%s", part, page)
		}
	}
}

func TestFollowsABounce(t *testing.T) {
	socket := pagetest.SocketPath(t)
	e, _ := pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	url, _ := pagetest.Serve(t, socket, "")
	page := watch(t, url, "manifold=uniter")
	page.await(`<b>24</b> started`, `<dd id="starts">1</dd>`, "stands-in-for")
	watch(t, url, "tab=start-up").await("Critical path")
	must(t, e.Bounce("uniter"))
	page.await(`data-name="uniter" data-state="started" data-starts="2"`, "stopping (bounce)")
}

func TestImpliedEdgesAreHiddenByDefault(t *testing.T) {
	const implied = `data-from="agent" data-to="uniter"`
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	url, _ := pagetest.Serve(t, socket, "")
	if strings.Contains(watch(t, url, "").await(`data-from="agent"`), implied) {
		t.Error("an implied edge is shown")
	}
	watch(t, url, "implied=1").await(implied)
}

func TestExplainsANestedFailureAsText(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "machine", pagetest.Machine())
	url, _ := pagetest.Serve(t, socket, "")
	for query, want := range map[string]string{
		"":                                     "<b>machine/unit</b> <span>leadership-tracker",
		"engine=machine/unit&manifold=uniter":  ">leadership-tracker</a> failed",
		"engine=machine/unit&manifold=nothing": ">nothing</a> is not installed",
		"engine=machine/unit&manifold=leadership-tracker": `<pre id="last-error">` + html.EscapeString(pagetest.Markup),
		"engine=<img>": "The engine &lt;img&gt; is not running",
	} {
		if page := watch(t, url, query).await(want); strings.Contains(page, "<img id") {
			t.Errorf("%q: an error became markup", query)
		}
	}
}

func TestShowsOnlyTheEngineAskedFor(t *testing.T) {
	socket := pagetest.SocketPath(t)
	e, _ := pagetest.StartAgent(t, socket, "machine", pagetest.Machine())
	for ev := range e.Events(t.Context()) {
		if ev.Engine == "machine/unit" {
			break
		}
	}
	url, _ := pagetest.Serve(t, socket, "machine/unit")
	watch(t, url, "").await("<h1>machine/unit</h1>")
	watch(t, url, "engine=machine").await("The engine machine is not running")
}

func TestSurvivesTheAgentsRestart(t *testing.T) {
	socket := pagetest.SocketPath(t)
	_, stop := pagetest.StartAgent(t, socket, "before", uitest.Unit(nil))
	url, _ := pagetest.Serve(t, socket, "")
	page := watch(t, url, "")
	page.await("<b>24</b> started")

	stop()
	page.await("before is not responding", "cannot reach the agent", "<h1>before</h1>")
	for query, want := range map[string]string{
		"manifold=uniter": ">uniter</a> is started",
		"tab=history":     ">uniter</a> started",
		"tab=start-up":    "Critical path",
	} {
		wantNone(t, watch(t, url, query).await("before is not responding", want), "all is well", "No recent events")
	}

	pagetest.StartAgent(t, socket, "after", uitest.Unit(nil))
	wantNone(t, page.await("<h1>after</h1>", "all is well"), "away")
}

func TestEndsWithItsContext(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	url, stop := pagetest.Serve(t, socket, "")
	page := watch(t, url, "")
	page.await("<h1>")
	stop()
	if _, err := io.Copy(io.Discard, page.lines); err != io.ErrUnexpectedEOF { //nolint:errorlint // it is not wrapped
		t.Errorf("got %v, want the stream to be cut", err)
	}
}

func TestRefusesToStart(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	for _, c := range []struct{ socket, engine, listen, want string }{
		{socket, "", ":0", "only on loopback"},
		{socket, "", "0.0.0.0:0", "only on loopback"},
		{socket, "", "[::]:0", "only on loopback"},
		{socket, "", "8080", "expected HOST:PORT"},
		{socket, "other", "localhost:0", `"other"`},
		{pagetest.SocketPath(t), "", "", "cannot reach the agent"},
	} {
		var out strings.Builder
		source := ui.Source{Agents: []ui.Agent{pagetest.Agent("the agent", c.socket)}, Engine: c.engine}
		err := ui.Serve(t.Context(), source, c.listen, &out)
		if err == nil || !strings.Contains(err.Error(), c.want) || out.Len() > 0 {
			t.Errorf("%+v: got %v, and printed %q", c, err, out.String())
		}
	}
}

func TestGuard(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	url, _ := pagetest.Serve(t, socket, "")
	origin := strings.Join(strings.Split(url, "/")[:3], "/")
	other, _ := pagetest.Serve(t, socket, "")
	otherToken := strings.Split(other, "/")[3]

	for name, c := range map[string]struct {
		method, url, header, value string
		want                       int
	}{
		"the page":            {"GET", url, "Sec-Fetch-Site", "none", 200},
		"no last slash":       {"GET", strings.TrimSuffix(url, "/"), "Accept", "*/*", 200},
		"its own script":      {"GET", url + "app.js", "Origin", origin, 200},
		"through a tunnel":    {"GET", url, "Host", "localhost:9000", 200},
		"no token":            {"GET", origin + "/live", "Accept", "*/*", 403},
		"another run's token": {"GET", origin + "/" + otherToken + "/live", "Accept", "*/*", 403},
		"a rebound name":      {"GET", url + "live", "Host", "localhost.example", 403},
		"another origin":      {"GET", url + "live", "Origin", "http://127.0.0.1:1", 403},
		"another site":        {"GET", url + "live", "Sec-Fetch-Site", "cross-site", 403},
		"another port":        {"GET", url + "live", "Sec-Fetch-Site", "same-site", 403},
		"a write":             {"POST", url + "live", "Origin", origin, 405},
	} {
		req, err := http.NewRequestWithContext(t.Context(), c.method, c.url, nil)
		must(t, err)
		req.Header.Set(c.header, c.value)
		req.Host = req.Header.Get("Host")
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		resp.Body.Close()
		if resp.StatusCode != c.want {
			t.Errorf("%s: got %s, want %d", name, resp.Status, c.want)
		}
		if policy := resp.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%s: the policy is %q", name, policy)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
