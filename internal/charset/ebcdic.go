package charset

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// Code page 500 is 37 with seven characters in each other's places, and 1148 is the same to 1140.
const (
	placesIn37  = "\xBA\x5A\xBB\xB0\x4A\x5F\x4F"
	placesIn500 = "\x4A\x4F\x5A\x5F\xB0\xBA\xBB"
)

// international is the international form of an American EBCDIC code page. x/text has none.
type international struct{ american encoding.Encoding }

func (e international) NewDecoder() *encoding.Decoder {
	return &encoding.Decoder{Transformer: transform.Chain(moves{from: placesIn500, to: placesIn37}, e.american.NewDecoder())}
}

func (e international) NewEncoder() *encoding.Encoder {
	return &encoding.Encoder{Transformer: movingEncoder{e.american.NewEncoder()}}
}

// moves replaces some bytes with others.
type moves struct {
	transform.NopResetter
	from, to string
}

func (m moves) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	n := copy(dst, src)
	for i, b := range dst[:n] {
		if place := strings.IndexByte(m.from, b); place >= 0 {
			dst[i] = m.to[place]
		}
	}
	if n < len(src) {
		err = transform.ErrShortDst
	}
	return n, n, err
}

// movingEncoder is no chain, since that would lose the place of a character that cannot be encoded.
type movingEncoder struct{ transform.Transformer }

func (e movingEncoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = e.Transformer.Transform(dst, src, atEOF)
	_, _, _ = moves{from: placesIn37, to: placesIn500}.Transform(dst, dst[:written], true) // in place, so there is room
	return written, read, err
}
