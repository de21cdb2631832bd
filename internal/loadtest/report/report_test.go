package report

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/loadtest"
)

func TestThePageEscapesTextAndFetchesNothing(t *testing.T) {
	const text = `<script src="x">`
	span, events := loadtest.Span{Name: text, To: 1}, []loadtest.Event{{Text: text}}
	page, err := html(&loadtest.Result{
		Title: text, Description: text, Flow: text, Database: text, Incomplete: text, Notes: []string{text},
		Verdicts: []loadtest.Verdict{{Run: text}}, Findings: []loadtest.Finding{{Variant: text}},
		Runs: []*loadtest.Run{{}, {
			Name: text, Seconds: 1, Settings: map[string]string{text: text}, Events: events, Bursts: events,
			Faults: []loadtest.Span{span}, Windows: []loadtest.Window{{Span: span}},
			Samples: []loadtest.Sample{{At: 0.5}, {At: 1, Measures: loadtest.Measures{Latency: &loadtest.Latency{}}}},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{"<script", "<link", "://", "url(", "NaN", "Inf", "ZgotmplZ"} {
		if strings.Contains(string(page), part) {
			t.Errorf("the page holds %q", part)
		}
	}
	if plotted := strings.Count(string(page), "<figure>"); plotted != 12 {
		t.Errorf("%d plots, want six for each run", plotted)
	}
}

func TestALineBreaksWhereThereIsNoValue(t *testing.T) {
	at := func(seconds, p99 float64) loadtest.Sample {
		return loadtest.Sample{At: seconds, Measures: loadtest.Measures{Latency: &loadtest.Latency{P50: 1, P95: 1, P99: p99}}}
	}
	run := &loadtest.Run{Seconds: 4, Samples: []loadtest.Sample{at(1, 1), at(2, 10), {At: 3}, at(4, 100)}}
	latency := plots()[1]
	if got, want := latency.chart(run, latency.scale([]*loadtest.Run{run})).Lines[0].Path, "M121 148h0L198 78M352 8h0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextShowsBooksThatDoNotBalance(t *testing.T) {
	books := loadtest.Books{Sent: 5, Processed: 5, Rows: new(int64(6)), ExpectedRows: new(int64(5))}
	text := Text(&loadtest.Result{Runs: []*loadtest.Run{{Name: "run", Books: books}}})
	for _, part := range []string{"6, not 5  UNBALANCED", "Result: the books do not balance."} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
