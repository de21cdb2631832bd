package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/integrationserver/integrationserver/test/testserver"
)

type browser struct{ ctx context.Context }

// launch starts Chromium. chromedp turns off its sandbox only for root, who cannot have one.
func launch(t *testing.T) browser {
	t.Helper()
	allocator, kill := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Chromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser's own services cannot then look up their hosts.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(kill)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	ok(t, chromedp.Do(ctx))
	return browser{ctx}
}

// page is a tab. It fails its test on a script's error, a breach of the policy, or a request to another origin.
type page struct {
	t    *testing.T
	ctx  context.Context
	base string

	mu     sync.Mutex
	faults []string
}

// open shows a view, such as "flows/shop/store", of the console at base.
func (b browser) open(t *testing.T, base, view string) *page {
	t.Helper()
	p := &page{t: t, base: base}
	ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(p.watch))
	p.ctx = ctx
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText")) // only for the log
			t.Logf("the page reads:\n%.3000s", text)
		}
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, fault := range p.faults {
			t.Error(fault)
		}
	})
	// Tabs work side by side, and each must believe that it is in front.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	ok(t, err)
	p.do(chromedp.EmulateViewport(1440, 900), chromedp.Navigate(base+"/#/"+view))
	return p
}

func (p *page) watch(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.faults = append(p.faults, "a script failed: "+(&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *log.EventEntryAdded:
		// The browser logs each refusal by the API too, and those are the page's to show.
		if e.Entry.Level == "error" && (e.Entry.Source != "network" || strings.Contains(e.Entry.Text, "404") && !strings.Contains(e.Entry.URL, "/apiv2/")) {
			p.faults = append(p.faults, fmt.Sprintf("the browser logged: %s (%s)", e.Entry.Text, e.Entry.URL))
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, p.base+"/") {
			p.faults = append(p.faults, "the page asked for "+e.Request.URL)
		}
	}
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	ok(p.t, chromedp.Do(ctx, steps...))
}

// eval runs an expression, in which each %s stands for a string.
func eval[T any](p *page, expression string, texts ...string) T {
	p.t.Helper()
	for _, text := range texts {
		quoted, err := json.Marshal(text)
		ok(p.t, err)
		expression = strings.Replace(expression, "%s", strings.ReplaceAll(string(quoted), "%", `\x25`), 1)
	}
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	ok(p.t, err)
	return result
}

// until waits for an expression to be true.
func (p *page) until(expression string, texts ...string) {
	p.t.Helper()
	testserver.Eventually(p.t, fmt.Sprintf("%s with %q", expression, texts), func() bool {
		return eval[bool](p, "Boolean("+expression+")", texts...)
	})
}

// find is the first visible element that fits a selector and holds a text.
const find = "[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && (e.innerText ?? e.textContent).includes(%s))"

// sees waits until each text is shown in an element that fits the selector.
func (p *page) sees(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until(find, selector, text)
	}
}

func (p *page) count(selector string) int {
	p.t.Helper()
	return eval[int](p, "[...document.querySelectorAll(%s)].filter(e => e.checkVisibility()).length", selector)
}

// click uses the mouse on an element that holds a text, once there is one and nothing covers it.
// A refresh may move it just then, so a click that lands elsewhere is swallowed and made again.
func (p *page) click(selector, text string) {
	p.t.Helper()
	testserver.Eventually(p.t, fmt.Sprintf("%s with %q is clicked", selector, text), func() bool {
		point := eval[[]float64](p, `(e => {
			if (!e || e.ariaBusy) return [];
			e.scrollIntoView({block: "nearest", inline: "nearest"});
			const box = e.getClientRects()[0]; // the first line, if a link wraps
			if (!box) return [];
			const point = [box.x + box.width / 2, box.y + box.height / 2];
			if (!e.contains(document.elementFromPoint(...point))) return [];
			window.hit = false;
			addEventListener("click", event => {
				hit = e.contains(event.target);
				if (!hit) { event.preventDefault(); event.stopImmediatePropagation(); }
			}, {capture: true, once: true});
			return point;
		})(`+find+")", selector, text)
		if len(point) == 0 {
			return false
		}
		p.do(chromedp.MouseClickXY(point[0], point[1]))
		return eval[bool](p, "hit")
	})
}

func (p *page) press(keys ...string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// fill types over what the field of that name holds.
func (p *page) fill(name, text string) {
	p.t.Helper()
	p.click(fmt.Sprintf("[name=%q]", name), "")
	eval[bool](p, "(document.activeElement.select(), true)")
	p.press(kb.Backspace, text)
}

func (p *page) value(name string) string {
	p.t.Helper()
	return eval[string](p, "document.getElementsByName(%s)[0].value", name)
}

// visit goes to a view, whose address is given in parts.
func (p *page) visit(parts ...string) {
	p.t.Helper()
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	eval[string](p, "location.hash = %s", "#/"+strings.Join(parts, "/"))
}

// awaitRefresh waits until the page has asked for a path twice more, and so has shown at least one new answer.
func (p *page) awaitRefresh(path string) {
	p.t.Helper()
	eval[bool](p, "(performance.clearResourceTimings(), true)")
	p.until("performance.getEntriesByType('resource').filter(e => e.name.endsWith(%s)).length >= 2", path)
}
