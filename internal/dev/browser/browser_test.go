//go:build real

package browser_test

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestMain(m *testing.M) { e2etest.Main(m) }

// browser is a tab of a real Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// browse opens url. Chromium can resolve no name, and has its sandbox unless run by root.
func browse(t *testing.T, url string) browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1680, 1080), chromedp.Navigate(url))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// run runs a subtest in the same tab.
func (b browser) run(name string, test func(browser)) {
	b.t.Run(name, func(t *testing.T) { test(browser{t, b.ctx}) })
}

// prelude gives expressions $ and $$ to find elements, rect for an element's place in the window, and
// inSight for whether the user can see the middle of an element.
const prelude = `
const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
const rect = (s) => $(s).getBoundingClientRect();
const middle = (s) => ({X: rect(s).x + rect(s).width / 2, Y: rect(s).y + rect(s).height / 2});
const inSight = (s) => $(s)?.contains(document.elementFromPoint(middle(s).X, middle(s).Y));
const focusIsOn = (s) => document.activeElement.matches(s);
`

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	script := fmt.Sprintf("(() => {%s return %s})()", prelude, expression)
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("cannot evaluate %s: %v", expression, err)
	}
	return value
}

// await waits until a JavaScript expression is true.
func (b browser) await(expression string) {
	b.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	attempt := fmt.Sprintf("(() => { try { return Boolean(%s) } catch { return false } })()", expression)
	for !evaluate[bool](b, attempt) {
		if time.Now().After(deadline) {
			b.shoot("failed-" + path.Base(b.t.Name()))
			b.t.Fatalf("%s is still false; the page has:\n%s", expression,
				evaluate[string](b, `location.hash + " " + document.body.innerText.replace(/\s+/g, " ")`))
		}
		time.Sleep(20 * time.Millisecond) // between polls
	}
}

// awaitUpdate waits until the server's next update has changed an element, such as one that shows an age.
func (b browser) awaitUpdate(selector string) {
	b.t.Helper()
	html := fmt.Sprintf("$(%q).outerHTML", selector)
	b.await(fmt.Sprintf("%s != %q", html, evaluate[string](b, html)))
}

func (b browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`$(%q)?.textContent.includes(%q)`, selector, text))
}

// point is a place in the window.
type point struct{ X, Y float64 }

// click scrolls to an element and clicks it with the mouse, so it fails to reach what is covered.
func (b browser) click(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`($(%[1]q).scrollIntoView({block: "nearest", inline: "nearest"}), inSight(%[1]q))`, selector))
	at := evaluate[point](b, fmt.Sprintf("middle(%q)", selector))
	b.do(chromedp.MouseClickXY(at.X, at.Y))
}

// stepUntil clicks a button of the slider until an expression is true.
func (b browser) stepUntil(button, expression string) {
	b.t.Helper()
	for !evaluate[bool](b, "Boolean("+expression+")") {
		link := fmt.Sprintf("$(%q).dataset.link", button)
		before := evaluate[string](b, link)
		b.click(button)
		b.await(fmt.Sprintf(`%s != %q && !$("#causes .loading")`, link, before))
	}
}

func (b browser) drag(from, to point) {
	b.t.Helper()
	held := func(p *input.DispatchMouseEventParams) { p.Buttons = 1 }
	b.do(
		chromedp.MouseEvent("mousePressed", from.X, from.Y, chromedp.ButtonLeft, held, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", (from.X+to.X)/2, (from.Y+to.Y)/2, chromedp.ButtonLeft, held),
		chromedp.MouseEvent("mouseMoved", to.X, to.Y, chromedp.ButtonLeft, held),
		chromedp.MouseEvent("mouseReleased", to.X, to.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b browser) resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	b.await(fmt.Sprint("innerWidth == ", width))
}

// open loads a URL afresh, even if only its fragment differs from the present one.
func (b browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func node(name string) string { return fmt.Sprintf(`.node[data-name=%q]`, name) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pasteInto pastes the browser's clipboard into a field.
func (b browser) pasteInto(selector string) {
	b.t.Helper()
	b.click(selector)
	b.do(chromedp.KeyEvent("v", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}
