package bar_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/bar"
)

const brokerXML = `<?xml version="1.0" encoding="UTF-16"?>
<Broker xmlns:x="urn:x"><!-- kept -->
  <CompiledMessageFlow name="shop" x:note="kept">
    <ConfigurableProperty uri="shop#additionalInstances" override="4"/>
    <ConfigurableProperty uri="shop#commitCount"/>
    <ConfigurableProperty override="" uri="shop#ORDERS.IN.queueName"/>
  </CompiledMessageFlow>
</Broker>`

func withBrokerXML(text string) bar.Application {
	return bar.Application{Name: "app", Origin: "dir", Files: map[string][]byte{"META-INF/broker.xml": []byte(text)}}
}

func TestOverrides(t *testing.T) {
	got, problems := withBrokerXML("\uFEFF" + brokerXML).Overrides()
	want := "[{shop#additionalInstances 4 dir/META-INF/broker.xml:4:5} {shop#ORDERS.IN.queueName  dir/META-INF/broker.xml:6:5}]"
	if len(problems) > 0 || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v", got, problems)
	}
}

func TestOverridesNameMistakes(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"<Broker>\n<A>\n</Broker>", ":3: not valid XML"},
		{"<Broker>\n<A>", ":2: not valid XML: <A> is never closed"},
		{"<Broker>\n<A b='x&secret'/></Broker>", `:2: not valid XML: write "&" as "&amp;"`},
		{"<Other/>", "one <Broker>"},
		{"<Broker>\n<ConfigurableProperty override='1'/></Broker>", ":2:1: the override has no uri"},
		{"<Broker><ConfigurableProperty uri='a#b' overide='1'/></Broker>", `did you mean "override"`},
		{strings.Repeat("<a>", 100), "32 levels"},
	} {
		if _, problems := withBrokerXML(c.text).Overrides(); !strings.Contains(problems.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, problems, c.want)
		}
	}
}

func TestWithOverridesKeepsTheRest(t *testing.T) {
	original := withBrokerXML(brokerXML)
	changed, err := original.WithOverrides([]bar.Override{
		{URI: "shop#commitCount", Value: "9"}, {URI: "shop#new", Value: "1"}, {URI: "other#n.p", Value: "2"}, {URI: "startMode", Value: "manual"},
	}, []string{"shop#additionalInstances"})
	if err != nil {
		t.Fatal(err)
	}
	want := `<?xml version="1.0" encoding="UTF-8"?>
<Broker xmlns:x="urn:x">
  <!-- kept -->
  <CompiledMessageFlow name="shop" x:note="kept">
    <ConfigurableProperty uri="shop#additionalInstances"/>
    <ConfigurableProperty uri="shop#commitCount" override="9"/>
    <ConfigurableProperty override="" uri="shop#ORDERS.IN.queueName"/>
    <ConfigurableProperty uri="shop#new" override="1"/>
  </CompiledMessageFlow>
  <CompiledMessageFlow name="other">
    <ConfigurableProperty uri="other#n.p" override="2"/>
  </CompiledMessageFlow>
  <CompiledApplication>
    <ConfigurableProperty uri="startMode" override="manual"/>
  </CompiledApplication>
</Broker>
`
	if diff := cmp.Diff(want, string(changed.Files["META-INF/broker.xml"])); diff != "" {
		t.Error(diff)
	}
	if string(original.Files["META-INF/broker.xml"]) != brokerXML {
		t.Error("the original changed")
	}
}

func TestOverrideValuesStayText(t *testing.T) {
	const value = " a < b && c == \"é\"\r\n\t"
	app, err := bar.Application{Name: "app"}.WithOverrides([]bar.Override{{URI: "f#n.when", Value: value}}, nil)
	if got, problems := app.Overrides(); err != nil || len(got) != 1 || got[0].Value != value {
		t.Errorf("got %q, %v, %v", got, problems, err)
	}
}

func TestWithOverridesRefuses(t *testing.T) {
	_, err := withBrokerXML(brokerXML).WithOverrides([]bar.Override{{URI: "shop#"}, {URI: "a#b", Value: "\x00"}}, []string{"shop#aditionalInstances"})
	for _, want := range []string{"must have the form", "XML cannot store", `did you mean "shop#additionalInstances"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
