package secret_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const token = `k3y"with\odd/ones+and-a-tail`

func newMask() *secret.Mask {
	mask := new(secret.Mask)
	mask.Add("${T}", token)
	mask.Add("${PIN}", "4711")
	mask.Add("${N}", "5")
	mask.Add("${PEM}", "first-of-the-lines\nsecond-of-the-lines\n")
	mask.Add("${DB}", "postgres://shop:hunter2hunter2@db.example/shop")
	return mask
}

func TestSecretsAreFoundHoweverTheyAreQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"a " + token + " b":                      "a ${T} b",
		"x" + token + "y":                        "x${T}y",
		fmt.Sprintf("not %q", token):             `not "${T}"`,
		fmt.Sprintf("not %.12q at all", token):   `not "${T}" at all`,
		"?key=" + url.QueryEscape(token):         "?key=${T}",
		token[:10] + "guess then":                "${T} then",
		"pin 4711, order 147110, 5 attempts":     "pin ${PIN}, order 147110, 5 attempts",
		"first-of-the-lines second-of-the-lines": "${PEM} ${PEM}",
		"password hunter2hunter2":                "password ${DB}",
		"postgres://shop@db.example is down":     "postgres://shop@db.example is down",
	} {
		if got := newMask().Text(text); got != want {
			t.Errorf("%s gives %s, not %s", text, got, want)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		basic := base64.StdEncoding.EncodeToString([]byte(user + token))
		if got := newMask().Text(basic); !strings.Contains(got, "${T}") || len(got) > 20 {
			t.Errorf("%s gives %s", basic, got)
		}
	}
}

func TestAMaskedErrorKeepsItsKindAndCause(t *testing.T) {
	cause := errors.New("pin 4711")
	err := newMask().Error(failure.Mark(failure.Timeout, failure.Public(cause)))
	if err.Error() != "pin ${PIN}" || failure.Summary(err) != "pin ${PIN}" {
		t.Errorf("%v, with the summary %s", err, failure.Summary(err))
	}
	if failure.KindOf(err) != failure.Timeout || !errors.Is(err, cause) {
		t.Errorf("the kind is %v, or the cause is lost", failure.KindOf(err))
	}
}

func TestAMaskedLogIsStillJSON(t *testing.T) {
	var out bytes.Buffer
	log := zerolog.New(newMask().Log(&out))
	log.Warn().Err(fmt.Errorf("not %q", token)).Strs("all", []string{token}).Int("count", 4711).Str("queue", "4711").Msg(token)
	want := `{"level":"warn","error":"not \"${T}\"","all":["${T}"],"count":4711,"queue":"4711","message":"${T}"}` + "\n"
	if out.String() != want || !json.Valid(out.Bytes()) {
		t.Errorf("the line is %s", &out)
	}
}

func TestOnlyItsOwnSealerOpensAHeader(t *testing.T) {
	own, other := secret.NewSealer([secret.KeySize]byte{1}), secret.NewSealer([secret.KeySize]byte{2})
	headers := message.Headers{"Set-Cookie": {"id=1", "id=2"}, "Location": {"/a"}}
	sealed := own.SealHeaders(headers)
	if text := fmt.Sprint(sealed); strings.Contains(text, "id=") || headers.Get("Set-Cookie") != "id=1" {
		t.Errorf("%v is sealed as %s", headers, text)
	}
	got := fmt.Sprint(own.OpenHeaders(sealed), other.OpenHeaders(sealed))
	if got != "map[Location:[/a] Set-Cookie:[id=1 id=2]] map[Location:[/a]]" {
		t.Error(got)
	}
}
