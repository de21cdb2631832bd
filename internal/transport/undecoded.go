package transport

import (
	"fmt"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// Undecoded is the header of a message that could not be decoded. Its body is then
// all that the broker delivered, in the encoding that the header names.
const Undecoded = "Undecoded-Format"

// CheckDecoded returns the fault of such a message once it has been replayed, since a flow would take the
// broker's encoding for the body. While it is a backout copy it has none, so that a flow can collect those.
func CheckDecoded(headers message.Headers) error {
	format := headers.Get(Undecoded)
	if format == "" || headers.Get(BackoutError) != "" {
		return nil
	}
	return fmt.Errorf("the message was set aside undecoded, as %.40s; its sender must send it in another form", format)
}
