package flow

import "github.com/integrationserver/integrationserver/pkg/message"

// Decoder gives the body and headers that a flow sees for those that arrived. It changes neither in place.
type Decoder func(data []byte, headers message.Headers) ([]byte, message.Headers, error)

// Message makes what arrived into the flow's message. With an error, it is the message as it arrived.
func (in *Input) Message(data []byte, headers message.Headers) (*message.Message, error) {
	if in.Decode == nil {
		return message.New(data, headers, in.Format), nil
	}
	decoded, decodedHeaders, err := in.Decode(data, headers)
	if err != nil {
		return message.New(data, headers, in.Format), err
	}
	return message.New(decoded, decodedHeaders, in.Format), nil
}
