package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/statroll/statroll/storestats"
)

const (
	focusedText = `document.activeElement.textContent`
	// What is drawn at the corners of the focused element is that element.
	focusInSight = `(() => {
		const focused = document.activeElement, box = focused.getClientRects()[0];
		return [[box.left + 2, box.top + 2], [box.right - 2, box.bottom - 2]].every((corner) => focused.contains(document.elementFromPoint(...corner)));
	})()`
)

func (p *tab) focusKey(key string) {
	p.t.Helper()
	p.run(fmt.Sprintf(`document.querySelector('tr[data-id=%q] a').focus()`, key))
}

func (p *tab) pressShiftTab() {
	p.t.Helper()
	p.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
}

func pageSlowLink(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url+putsView)
	p.expectText(tableKeys, "orders")
	s.atOnce(func() {
		p.clickNow("#search")
		p.press("topic-11")
		p.clickNow(`[data-span="hour"]`)
		p.clickNow(`[data-mode="this"]`)
		p.clickNow(`[data-sort="key"]`)
	})
	p.expectText(".choice [aria-current]", "Hour", "So far")
	p.expectText(tableKeys, "topic-110", "topic-111")
	p.expectText(".pager .note", "1 to 10 of 10")
	p.expect(`document.getElementById("search").value`, "topic-11")

	s.atOnce(func() {
		p.clickNow(`[data-span="day"]`)
		p.clickNow(`nav [data-id="GROUP_GET_NUMS"] a`)
	})
	p.expectText("h1", "GROUP_GET_NUMS")
	p.expect("location.hash", "#span=day&mode=this&stat=GROUP_GET_NUMS")
}

func pageFocusFollows(t *testing.T, b browser) {
	s := startBusyPageServer(t)
	p := b.open(t, s.url+putsView)
	p.expectText(tableKeys, "orders")
	p.focusKey("topic-075")
	p.expect(`scrollY > 800 && `+focusInSight, true)

	// Its row is removed, and the next takes its place.
	p.run("window.before = scrollY")
	s.m.Delete("topic", "topic-075")
	p.refresh()
	p.expect(`[`+focusedText+`, scrollY - before, `+focusInSight+`]`, []any{"topic-074", 0, true})

	s.kit.Put(storestats.Put{Topic: "topic-074", Messages: 9000})
	s.tick(1)
	p.refresh()
	p.expectText(tableKeys, "topic-074")
	p.expectNow(`[`+focusedText+`, `+focusInSight+`]`, []any{"topic-074", true})

	// A reader who has scrolled away is left there.
	p.run("scrollTo(0, 900)")
	s.kit.Put(storestats.Put{Topic: "orders", Messages: 9000})
	s.tick(1)
	p.refresh()
	p.expectText(tableKeys, "orders", "topic-074")
	p.expectNow(`[`+focusedText+`, scrollY]`, []any{"topic-074", 900})
}

func pageReload(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url+putsView)
	p.expectText(tableKeys, "orders")
	p.focusKey("topic-090")
	p.run("scrollTo(0, 900)")
	const place = `[` + focusedText + `, scrollY, ` + focusInSight + `]`
	p.do(chromedp.Reload())
	p.expect(place, []any{"topic-090", 900, true})

	p.press(kb.Enter)
	p.expectText("h1", "TOPIC_PUT_NUMS / topic-090")
	p.run("history.back()")
	p.expect(place, []any{"topic-090", 900, true})
}

func pageShiftTab(t *testing.T, b browser) {
	p := b.open(t, startBusyPageServer(t).url+putsView)
	p.do(chromedp.EmulateViewport(360, 640))
	p.expectText(tableKeys, "orders")
	p.focusKey("topic-100")
	for range 20 + 5 { // the rows above, and the headings from the right
		p.pressShiftTab()
		p.expectNow(focusInSight, true)
	}
	p.expectNow(focusedText, "topic")
}
