//go:build real

package browser_test

import (
	"context"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// browser is a tab of a real Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// browse opens url. Chromium can resolve no name, and has its sandbox unless run by root.
func browse(t *testing.T, url string) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU,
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

// await waits until a JavaScript expression is true. In it, $ and $$ find elements.
func (b browser) await(expression string) {
	b.t.Helper()
	const script = `(($, $$) => Boolean(%s))(
(s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)])`
	for {
		ok, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(script, expression)))
		if err != nil {
			b.t.Fatalf("cannot wait for %s: %v", expression, err)
		} else if ok {
			return
		}
		time.Sleep(20 * time.Millisecond) // between polls
	}
}

func (b browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`$(%q)?.textContent.includes(%q)`, selector, text))
}

// click clicks with the mouse, so it fails to reach what is covered.
func (b browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func node(name string) string { return fmt.Sprintf(`.node[data-name=%q]`, name) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
