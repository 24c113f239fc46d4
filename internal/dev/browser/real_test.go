//go:build real

package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/plenum-agents/plenum/internal/inspect/ui/pagetest"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

func TestRealPageFollowsTheAgent(t *testing.T) {
	socket := pagetest.SocketPath(t)
	e, stopAgent := pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	url, stopServing := pagetest.Serve(t, socket, "")
	b := browse(t, url)
	b.await(`$$(".node[data-state=started]").length == 24 && document.title == "unit · Plenum"`)
	b.await(`$$(".node").every((n) => n.getBBox().width == n.querySelector(".box").getBBox().width)`) // the text fits
	b.click("#tab-start-up")
	b.awaitText("#path", "api-caller → ")
	b.shoot("start-up")
	evaluate[bool](b, "(history.back(), true)")
	b.await(`$("#graph")`)

	const implied = `$(".edge[data-from=agent][data-to=uniter]")`
	b.await("!" + implied)
	b.click("#implied")
	b.await(implied)

	b.click(node("uniter"))
	b.awaitText("#report", `"stands-in-for": "uniter"`)
	must(t, e.Bounce("uniter"))
	b.awaitText("#starts", "2")
	b.awaitText("#history", "stopping (bounce)")
	must(t, e.Uninstall("leadership-tracker"))
	b.awaitText("#why", "because leadership-tracker is not installed")
	b.await(`$(".chosen").dataset.state == "missing"`)

	stopAgent()
	b.awaitText("#away", "unit is not responding")
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	b.await(`!$("#away") && $(".chosen").dataset.state == "started" && ` + implied)

	b.do(chromedp.KeyEvent(kb.Escape))
	b.awaitText("#causes", "all is well")
	stopServing()
	b.await(`!$("#ended").hidden`)
}

func TestRealNestedErrorStaysText(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "machine", pagetest.Machine())
	url, _ := pagetest.Serve(t, socket, "")
	b := browse(t, url)
	b.awaitText("#causes", pagetest.Markup)
	b.click(node("unit"))
	b.click("#nested a")
	b.awaitText("h1", "machine/unit")
	b.click(node("leadership-tracker"))
	b.awaitText("#last-error", pagetest.Markup)
	b.awaitText(".chosen title", pagetest.Markup)
	b.await(`!$("#injected") &&
		performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`)
	b.click("#engines a")
	b.await(`$("h1").textContent == "machine"`)
}

// The other page is given the whole URL, so this does not rest on the token.
func TestRealOtherPagesAreRefused(t *testing.T) {
	socket := pagetest.SocketPath(t)
	pagetest.StartAgent(t, socket, "unit", uitest.Unit(nil))
	url, _ := pagetest.Serve(t, socket, "")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script>
			var results = [];
			const read = () => results.push("read"), refused = () => results.push("refused");
			fetch(%[1]q).then(read, refused);
			Object.assign(new EventSource(%[1]q + "live"), {onmessage: read, onerror: refused});
			Object.assign(new Image(), {onload: read, onerror: refused, src: %[1]q + "icon.svg"});
		</script><object data=%[1]q type="text/html" onload="read()" onerror="refused()"></object>`, url)
	}))
	t.Cleanup(other.Close)
	b := browse(t, other.URL)
	b.await("results.length >= 4")
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("results.slice(0, 4).join()"))
	if want := "refused,refused,refused,refused"; got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
