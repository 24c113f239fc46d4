//go:build real

package browser_test

import (
	"fmt"

	"github.com/chromedp/chromedp/kb"
)

// The tests in this file are steps of TestRealModel, while shop/17 has a failed hook.

// nameSize is the size in the window of a manifold's name.
const nameSize = `(13 * $(".node").getScreenCTM().a)`

func testSmallWindows(b browser, url string) {
	for _, size := range [][2]int64{{2560, 1440}, {700, 900}, {960, 900}, {1024, 700}} {
		b.resize(size[0], size[1])
		b.open(url + "#engine=shop/17")
		b.await(nameSize + ` >= 11 && inSight(".node:has(.cause)")`)
		b.click(node("uniter"))
		b.await(`inSight("#panel h2") && inSight("#state") && inSight(".chosen") && inSight("#causes .cause a")`)
		b.await(nameSize + ` >= 11 && inSight("#slider")`)
		b.await(`$("html").scrollHeight <= innerHeight && $("html").scrollWidth <= innerWidth`)
		b.shoot(fmt.Sprint("width-", size[0]))
	}

	// Each manifold's panel opens at its top.
	b.await(`($("#details").scrollTop = 1000, $("#details").scrollTop > 0)`)
	b.click(node("metric-collect"))
	b.await(`$("#panel h2").textContent == "metric-collect" && $("#details").scrollTop == 0`)

	b.click("#zoom-fit")
	b.await(`$$(".node").every((n) => inSight(".node[data-name=" + n.dataset.name + "]"))`)
}

func testURL(b browser, url string) {
	b.open(url + "#engine=shop/17&filter=1")
	b.click(node("charm-dir"))
	b.await(`$("#panel")`)
	b.click("#implied")
	b.await(`$("#implied").ariaChecked == "true"`)
	b.click("#zoom-in")
	b.await(nameSize + " > 13")

	// A drag that begins on a box pans, and does not open the box.
	b.await(`($('` + node("metric-spool") + `').scrollIntoView({block: "center", inline: "center"}), true)`)
	from := evaluate[point](b, fmt.Sprintf("middle(%q)", node("metric-spool")))
	b.drag(from, point{from.X + 90, from.Y})
	near := fmt.Sprintf("Math.hypot(middle(%[1]q).X - %[2]v, middle(%[1]q).Y - %[3]v) < 3",
		node("metric-spool"), from.X+90, from.Y)
	b.await(near)
	b.await(`Math.abs(new URLSearchParams(location.hash).get("x") * ` + nameSize + ` / 13 -
		$("#graph").scrollLeft - $("#graph").clientWidth / 2) < 2`)

	b.open(evaluate[string](b, "location.href"))
	b.await(near + ` && $("#panel h2").textContent == "charm-dir" && $("#implied").ariaChecked == "true" &&
		$("#filter").value == "1" && ` + nameSize + " > 13")
}

func testKeyboard(b browser, url string) {
	b.open(url + "#engine=shop/17")
	b.await(`($("#implied").focus(), focusIsOn("#implied"))`)
	b.press(" ")
	b.await(`$("#implied").ariaChecked == "true" && focusIsOn("#implied:focus-visible")`)

	b.press(kb.Tab)
	b.await(`focusIsOn(".node") && getComputedStyle($(".node:focus .box")).strokeWidth == "3.5px"`)
	box := node(evaluate[string](b, "document.activeElement.dataset.name"))
	b.press(kb.Enter)
	b.await(`focusIsOn("#panel:focus-visible")`)
	b.press(kb.Tab + kb.Tab)
	b.await(`focusIsOn("#why a")`)
	b.awaitUpdate("#why")
	b.await(`focusIsOn("#why a:focus-visible")`)
	b.shoot("keyboard")
	b.press(kb.Escape)
	b.await(fmt.Sprintf(`!$("#panel") && focusIsOn(%q) && inSight(%[1]q)`, box+":focus-visible"))
	b.awaitUpdate("#slider")
	b.await(fmt.Sprintf("focusIsOn(%q)", box))

	b.await(`($("#slider").focus(), focusIsOn("#slider"))`)
	b.press(kb.ArrowLeft)
	b.await(`$("#pulse").textContent == "recorded" && focusIsOn("#slider")`)
}
