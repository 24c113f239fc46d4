//go:build real

package browser_test

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

// serve runs `plenum engine ui` until the test ends, and returns the URL that it printed.
func serve(t *testing.T, c *e2etest.Controller, args ...string) string {
	t.Helper()
	cmd := c.Command(context.Background(), "plenum", append([]string{"engine", "ui"}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, cmd.Process.Signal(syscall.SIGINT))
		must(t, cmd.Wait())
	})
	url, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(url)
}

// In the config-changed hook of this charm, the config names a unit to fail and a unit to hang.
const (
	options = "options: {fail: {type: string, default: none}, hang: {type: string, default: none}}"
	script  = `[ "$hook" = config-changed ] || exit 0
case "$(config-get fail) $(config-get hang)" in
"$JUJU_UNIT_NAME "*) echo "cannot reach the database at db.internal:5432: connection refused" >&2; exit 1 ;;
*" $JUJU_UNIT_NAME") pause hang ;;
esac`
)

func inTree(name string) string { return fmt.Sprintf(`#tree a[title=%q]`, name) }

// TestRealModel takes a model with 30 units through a failing hook, a hanging hook, an outage and a removal.
func TestRealModel(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Run("model-config", "automatically-retry-hooks=false")
	url := serve(t, c)
	b := browse(t, url)
	b.awaitText("#causes", "all is well")

	c.Run("add-machine")
	c.Do("deploy", c.Charm("shop", "", script, e2etest.Files{"config.yaml": options}),
		"-n", "30", "--to", strings.Repeat("0,", 29)+"0")
	b.await(`$$(".tile[data-key^=shop]").length == 30 && $("#causes").textContent.includes("all is well")`)
	b.await(`$$("#tree a[title^=shop]").every((a, i) => a.title == "shop/" + i)`)

	c.Run("config", "shop", "fail=shop/17")
	b.run("a failing hook", testFailingHook)
	b.run("the tree", func(b browser) { testTree(b, url) })
	b.run("small windows", func(b browser) { testSmallWindows(b, url) })
	b.run("the URL", func(b browser) { testURL(b, url) })
	b.run("the keyboard", func(b browser) { testKeyboard(b, url) })
	b.run("a hanging hook", func(b browser) { testHangingHook(b, c.For(b.t), url) })
	b.run("an outage", func(b browser) { testOutage(b, c.For(b.t), url) })
	b.run("rewinding", func(b browser) { testRewinding(b, url) })
	b.run("a removed unit", func(b browser) { testRemovedUnit(b, c.For(b.t)) })
	b.run("other sources", func(b browser) { testOtherSources(b, c.For(b.t)) })
}

const atFailedHook = `$("h1").textContent == "shop/17" && $(".chosen")?.dataset.condition == "degraded"`

func testFailingHook(b browser) {
	b.await(`$$("#causes .cause").length == 1 && $(".cause.severity-2").textContent.includes("shop/17 uniter")`)
	b.await(`$(".tile.severity-2 b").textContent == "shop/17" && document.title.startsWith("(1) ")`)
	b.shoot("overview")
	b.resize(1920, 860)
	b.click("#causes .cause a")
	b.awaitText("#degraded", "config-changed")
	b.awaitText("#degraded", "cannot reach the database")
	b.await(`$(".chosen").dataset.condition == "degraded" && $(".chosen .cause") && inSight("#causes .cause")`)
	b.shoot("ui")

	// Text stays selected while the ages in it tick.
	for _, text := range []string{"#degraded", "#why span", "#causes .cause p"} {
		corner := evaluate[point](b, fmt.Sprintf("({X: rect(%[1]q).x, Y: rect(%[1]q).y})", text))
		b.drag(point{corner.X + 70, corner.Y + 12}, point{corner.X + 190, corner.Y + 28})
		selected := evaluate[string](b, "getSelection().toString()")
		b.awaitUpdate("#slider")
		b.awaitUpdate("#slider")
		if now := evaluate[string](b, "getSelection().toString()"); len(selected) < 10 || now != selected {
			b.t.Errorf("in %s the selection was %q, and is %q", text, selected, now)
		}
	}
	// The browser fills the clipboard some time after the click, so the paste must wait for that.
	b.await(`navigator.clipboard.writeText = ((write) => (text) =>
		write(text).then(() => (window.copied = true)))(navigator.clipboard.writeText.bind(navigator.clipboard))`)
	b.click("[data-copy=degraded]")
	b.await(`window.copied && getSelection().toString() == $("#degraded").textContent`)
	b.pasteInto("#filter")
	b.await(`$("#filter").value.includes("cannot reach the database")`)
}

func testTree(b browser, url string) {
	b.resize(1024, 700)
	b.open(url + "#engine=shop/29")
	b.await(`$("#tree [aria-current=true]").title == "shop/29" && inSight("#tree [aria-current=true]")`)
	b.await(`$$("#tree a").slice(0, 4).map((a) => a.title).join() == "machine-0,shop/17,shop/0,shop/1"`)
	b.click("#filter")
	b.press("p/2")
	b.await(`$$("#tree a").length == 12 && focusIsOn("#filter") && location.hash.includes("filter=p%2F2")`)
	b.click(inTree("shop/21"))
	b.await(`$("h1").textContent == "shop/21" && $("#filter").value == "p/2" && inSight("#causes .cause")`)
}

func testHangingHook(b browser, c *e2etest.Controller, url string) {
	b.open(url)
	c.Run("config", "shop", "hang=shop/3")
	c.AwaitPause("hang")
	c.Run("config", "shop", "fail=shop/99")
	b.awaitText("#causes .others", "28 waiting for")
	b.await(`$$("#causes .cause").length == 2 && /shop.3 uniter(busy|hung)/.test($("#causes").textContent)`)
	b.shoot("hanging")
	b.click(inTree("shop/3"))
	b.await(`/busy|hung/.test($('` + node("uniter") + `:has(.cause)').dataset.condition)`)
	c.Touch("hang")
	c.Do("resolved", "shop/17")
	b.awaitText("#causes", "all is well")
}

func testOutage(b browser, c *e2etest.Controller, url string) {
	b.open(url + "#engine=controller&manifold=agent")
	b.awaitText("#causes", "all is well")
	resume := c.KillUntil("controller")
	b.awaitText("#away", "controller is not responding")
	b.await(`$$("#causes > .cause").length == 1 && $("#causes .away").textContent.includes("controller")`)
	b.awaitText("#causes .others", "30 more waiting for the controller")
	b.await(`$$("#history .moment").length > 0 && !/all is well|No recent events/.test(document.body.innerText)`)
	b.shoot("away")
	b.click("#tab-overview")
	b.await(`$(".tile.stale[data-key=model-default]") && $$(".tile.severity-0:not(.stale)").length == 0`)
	b.shoot("outage")

	// The command also starts while the controller is down, and shows it from its recording.
	b.open(serve(b.t, c, "controller"))
	b.await(`$("#away") && $$(".node[data-state=started]").length > 3`)
	resume()
	b.await(`!$("#away") && $("#pulse").textContent == "live"`)
	b.open(url)
	b.awaitText("#causes", "all is well")
}

// testRewinding finds the outage again, once all is well.
func testRewinding(b browser, url string) {
	b.resize(1440, 900)
	b.open(url + "#engine=shop/5")
	b.await(`$$(".node").length == 24 && $("#marks circle")`)
	b.click(node("api-caller"))
	b.click("[data-key=trigger] .moment")
	b.await(`$("#pulse").textContent == "recorded" && location.hash.includes("at=")`)
	const down = `$$(".node:not([data-state=started], [data-state=finished])").length`
	b.await(`!$("#causes .loading")`)
	b.stepUntil("#previous-event", down+" == 0")
	b.click("#play")
	b.await(down + " >= 10")
	b.click("#play")
	b.shoot("rewound")

	track := evaluate[point](b, `({X: rect("#slider").x, Y: middle("#slider").Y})`)
	b.drag(point{track.X + 200, track.Y}, point{track.X - 5, track.Y})
	b.awaitText("#unrecorded", "the flight recording begins only at")
	b.stepUntil("#next-failure", atFailedHook)
	b.click("#latest")
	b.await(`$("#pulse").textContent == "live" && $(".chosen").dataset.condition == "started"`)
}

func testRemovedUnit(b browser, c *e2etest.Controller) {
	b.open(serve(b.t, c, "shop/29"))
	b.await(`$$(".node").length == 24`)
	c.Do("remove-unit", "shop/29", "--no-prompt")
	b.awaitText("#gone", "shop/29 is gone")
	b.await(`$("#pulse").textContent == "gone" && !/away|not responding|all is well/.test(document.body.innerText)`)
	b.shoot("gone")
	b.click("#last-running")
	b.await(`$$(".node").length == 24`)
}

func testOtherSources(b browser, c *e2etest.Controller) {
	dir := c.Agent("machine-0").DataDir
	info, err := introspect.Find(dir)
	must(b.t, err)
	b.open(serve(b.t, c, "--socket", info.Socket))
	b.await(`$("#pulse").textContent == "live" && $$("#tree a").length == 30 && $("#marks circle")`)
	b.stepUntil("#previous-failure", atFailedHook)
	failure := evaluate[string](b, `new URLSearchParams(location.hash.slice(1)).get("at")`)

	report := filepath.Join(c.Scratch, "report.zip")
	c.Run("engine", "bug-report", "machine-0", "--output", report)
	for _, path := range []string{report, dir} {
		b.open(serve(b.t, c, "--from", path, "--at", failure))
		b.await(`$("#causes .cause") && $$("#tree a").length == 31`)
		b.click("#latest")
		b.await(`$("#causes").textContent.includes("None at this time") && $$("#tree a").length == 30`)
	}
}

// TestRealLXDMachine reaches an agent in a container, while it runs and after it has been removed.
func TestRealLXDMachine(t *testing.T) {
	t.Parallel()
	lxdtest.Run(t, func(*lxdtest.Daemon) {
		c := e2etest.New(t)
		c.Run("bootstrap", "lxd", "--config", "image="+lxdtest.Busybox)
		c.Do("deploy", c.Charm("web", "", "", e2etest.Files{"dispatch": "#!/bin/sh\n"}))
		b := browse(t, serve(t, c)+"#engine=web/0&manifold=uniter")
		b.await(`$("#pulse").textContent == "live" && $("#starts").textContent == "1"`)
		c.Run("engine", "bounce", "web/0", "uniter")
		b.awaitText("#starts", "2")
		b.awaitText("#trigger", "uniter bounced")
		b.click("[data-key=trigger] .moment")
		b.await(`$("#pulse").textContent == "recorded" && $("#starts").textContent == "1"`)
		b.click("#latest")

		c.Do("remove-machine", "0", "--force", "--no-prompt")
		b.awaitText("#gone", "Its host machine-0 has been removed")
		b.await(`!$("#causes .away")`)
		b.click("#last-running")
		b.await(`$$(".node").length == 24`)
	})
}
