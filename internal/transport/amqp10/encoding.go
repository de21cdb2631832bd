package amqp10

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The constructors and descriptors of AMQP 1.0 that this package reads or writes by itself.
const (
	describedType = 0x00
	smallUlong    = 0x53
	fullUlong     = 0x80
	longBinary    = 0xb0

	transferFrame     = 0x14
	propertiesSection = 0x73
	dataSection       = 0x75
	footerSection     = 0x78
)

// maxNesting bounds the client's recursion. A stack that overflows would end the process.
const maxNesting = 1000

var (
	errCutShort = errors.New("a value is cut short")
	errTooDeep  = fmt.Errorf("values are nested deeper than the limit of %d", maxNesting)
)

// descriptorOf returns the code of the described value that data starts with, or else zero.
func descriptorOf(data []byte) uint64 {
	switch {
	case len(data) >= 3 && data[0] == describedType && data[1] == smallUlong:
		return uint64(data[2])
	case len(data) >= 10 && data[0] == describedType && data[1] == fullUlong:
		return binary.BigEndian.Uint64(data[2:])
	}
	return 0
}

// skipValue returns what follows the value that data starts with. It needs to know no
// type, since the first four bits of a constructor say how its value is laid out.
func skipValue(data []byte, depth int) (rest []byte, err error) {
	rest, depth, err = skipDescriptors(data, depth)
	if err != nil {
		return nil, err
	}
	return skipContent(rest[0], rest[1:], depth)
}

// skipDescriptors returns data from its first other constructor on. Each descriptor adds to the depth.
func skipDescriptors(data []byte, depth int) (rest []byte, newDepth int, err error) {
	switch {
	case depth > maxNesting:
		return nil, 0, errTooDeep
	case len(data) == 0:
		return nil, 0, errCutShort
	case data[0] != describedType:
		return data, depth, nil
	}
	rest, err = skipValue(data[1:], depth+1)
	if err != nil {
		return nil, 0, err
	}
	return skipDescriptors(rest, depth+1)
}

func skipContent(constructor byte, data []byte, depth int) (rest []byte, err error) {
	category := constructor >> 4
	if category < 0x4 {
		return nil, fmt.Errorf("%#02x is no type", constructor)
	}
	if category < 0xa {
		_, rest, err = cut(data, [...]uint64{0, 1, 2, 4, 8, 16}[category-0x4])
		return rest, err
	}
	size, rest, err := readLength(category, data)
	if err != nil {
		return nil, err
	}
	content, rest, err := cut(rest, size)
	if err != nil || category < 0xc {
		return rest, err
	}
	return rest, checkElements(category, content, depth+1)
}

// checkElements goes through the content of a list, a map or an array.
func checkElements(category byte, content []byte, depth int) error {
	count, content, err := readLength(category, content)
	if err != nil {
		return err
	}
	if category < 0xe {
		for ; count > 0 && err == nil; count-- {
			content, err = skipValue(content, depth)
		}
		return err
	}
	if count == 0 {
		return nil
	}
	// An array has one constructor for all its elements. Only those that hold further values can nest.
	content, depth, err = skipDescriptors(content, depth)
	if err != nil {
		return err
	}
	constructor, content := content[0], content[1:]
	for ; count > 0 && err == nil && constructor>>4 >= 0xc; count-- {
		content, err = skipContent(constructor, content, depth)
	}
	return err
}

// readLength reads a size or a count, which has one byte in the even categories and four in the odd ones.
func readLength(category byte, data []byte) (length uint64, rest []byte, err error) {
	field, rest, err := cut(data, 1+3*uint64(category%2))
	for _, b := range field {
		length = length<<8 | uint64(b)
	}
	return length, rest, err
}

func cut(data []byte, size uint64) (head, rest []byte, err error) {
	if size > uint64(len(data)) {
		return nil, nil, errCutShort
	}
	return data[:size], data[size:], nil
}
