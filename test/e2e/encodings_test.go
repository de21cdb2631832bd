package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

// asJSON is a flow that sends what its input reads to a queue, as JSON.
func asJSON(input, queue string) string {
	return fmt.Sprintf(`nodes:
  - {name: read, %s}
  - {name: convert, type: transform, body: body, format: json}
  - {name: write, type: queueOutput, queue: %s}
`, input, queue)
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	ok(t, err)
	ok(t, w.Close())
	return packed.String()
}

func TestARequestIsReadInTheEncodingThatItNames(t *testing.T) {
	t.Parallel()
	port, client := testserver.FreePort(t), &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	s := start(t, embedded+httpConnector(port, "")+"Deploy: [app]",
		"app/json.flow.yaml", asJSON("type: httpInput, path: /json, maxSize: 10KiB", "OUT"),
		"app/xml.flow.yaml", asJSON("type: httpInput, path: /xml, format: xml, encoding: windows-1251", "OUT"))
	const latin1, declared = "text/xml; charset=ISO-8859-1", `<?xml version="1.0" encoding="ISO-8859-1"?>`
	var want []string
	for _, c := range []struct {
		path, body, header, value string
		status                    int
		read                      string
	}{
		{"json", gzipped(t, `{"a":"é"}`), "Content-Encoding", "gzip", 204, "é"},
		{"json", gzipped(t, strings.Repeat(" ", 1<<20)), "Content-Encoding", "gzip", 413, ""},
		{"json", `{"a":"é"}`, "Content-Encoding", "gzip", 400, ""},
		{"json", "{\"a\":\"\x80\"}", "Content-Type", "application/json; charset=windows-1252", 204, "€"},
		{"json", "{\"a\":\"\xe9\"}", "Content-Type", "application/json", 422, ""},
		{"json", `{"a":"e"}`, "Content-Type", "application/json; charset=klingon", 422, ""},
		{"xml", "<a>\xe9</a>", "Content-Type", latin1, 204, "é"},
		{"xml", declared + "<a>\xe9</a>", "Content-Type", latin1, 204, "é"},
		{"xml", declared + "<a>\xe9</a>", "Content-Type", "text/xml", 204, "é"},
		{"xml", "\uFEFF<a>é</a>", "Content-Type", latin1, 204, "é"},
		{"xml", "<a>é</a>", "Content-Type", "text/xml; charset=utf-8", 204, "é"},
		{"xml", "<a>\xe9</a>", "Content-Type", "text/xml", 204, "й"},
	} {
		status := post(t, client, fmt.Sprintf("http://127.0.0.1:%d/%s", port, c.path), c.body, c.header, c.value)
		same(t, fmt.Sprintf("%.60q with %s", c.body, c.value), status, c.status)
		if c.read != "" {
			want = append(want, `{"a":"`+c.read+`"}`)
		}
	}
	same(t, "the messages", awaitBodies(t, s, "OUT", len(want)), want)
}

func TestAQueueIsReadInItsEncodingAndBacksOutWhatArrived(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+"Deploy: [app]",
		"app/set.flow.yaml", asJSON("type: queueInput, queue: SET, encoding: windows-1252", "OUT"),
		"app/unset.flow.yaml", asJSON("type: queueInput, queue: UNSET", "OUT"))
	s.Run("\"caf\xe9\"", "put", "SET", "--whole")
	s.Run("{caf\xe9", "put", "SET", "--whole")
	s.Run("\"caf\xe9\"", "put", "UNSET", "--whole", "--wait")
	same(t, "the output", awaitBodies(t, s, "OUT", 1), []string{`"café"`})
	same(t, "the backout copy", awaitBodies(t, s, "SET.BACKOUT", 1), []string{"{caf\xe9"})
	contains(t, s.Run("", "browse", "UNSET.BACKOUT", "--json"), "set encoding on the input")

	s.Write("bad/f.flow.yaml", asJSON("type: queueInput, queue: IN, encoding: klingon", "OUT"))
	fails(t, s.Try("", "validate", "bad"), 1, `the encoding "klingon" is not supported`)
}

func TestPutAndFileInputTakeTheSameOptionsAndEachNamesItsOwn(t *testing.T) {
	t.Parallel()
	const text, row = "1:caf\xe9\r\n\x1a", `{"id":"1","name":"café"}`
	const input = "type: fileInput, quietFor: 1ms, pollInterval: 10ms, directory: "
	s := start(t, embedded+"Deploy: [app]",
		"app/set.flow.yaml", asJSON(input+`set, encoding: windows-1252, delimiter: ":", header: [id, name]`, "FILE"),
		"app/unset.flow.yaml", asJSON(input+"unset", "FILE"),
		"set/a.csv", text, "unset/a.csv", text, "a.csv", text)
	s.Run("", "put", "PUT", "a.csv", "--encoding", "windows-1252", "--delimiter", ":", "--header", "id,name")
	same(t, "put", awaitBodies(t, s, "PUT", 1), []string{row})
	same(t, "fileInput", awaitBodies(t, s, "FILE", 1), []string{row})

	fails(t, s.Try("", "put", "PUT", "a.csv"), 1, "name its encoding with --encoding")
	testserver.Eventually(t, "the file is quarantined with the remedy", func() bool {
		cause, _ := os.ReadFile(filepath.Join(s.Dir, "unset", "quarantine", "a.csv.error"))
		return strings.Contains(string(cause), "name its encoding with the property encoding")
	})
}

func TestAnXMLFileIsOneMessageUnlessItHasOneOnEachLine(t *testing.T) {
	t.Parallel()
	const input = "type: fileInput, quietFor: 1ms, directory: in, format: xml, encoding: windows-1252"
	s := start(t, embedded+"Deploy: [app]", "app/read.flow.yaml", asJSON(input, "OUT"),
		"in/ordinary.xml", "<?xml version=\"1.0\" encoding=\"windows-1251\"?>\n<a>\n  <b>\xe9</b>\n</a>\n",
		"in/undeclared.xml", "<b><c>\xe9</c>\n</b>\n",
		"in/lines.xml", "<c>\xe9</c>\n<d>2</d>\n")
	bodies := awaitBodies(t, s, "OUT", 4)
	slices.Sort(bodies)
	same(t, "the messages", bodies, []string{`{"a":{"b":"й"}}`, `{"b":{"c":"é"}}`, `{"c":"é"}`, `{"d":"2"}`})
}
