package bar

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const encryptedFlag = 1

var errTruncated = errors.New("the zip archive is truncated or damaged: copy it again, in binary mode")

// archive is one zip whose entries have been checked, but not yet unpacked.
type archive struct {
	origin  string
	paths   []string // of its files, cleaned
	entries map[string]*zip.File
}

// openArchive checks every entry, and counts it against the budget at the size
// its header states. Unpacking holds the entry to that size.
func openArchive(origin string, data []byte, charge func(file string, size uint64) error) (*archive, error) {
	source := &directoryGuard{Reader: bytes.NewReader(data)}
	r, err := zip.NewReader(source, int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // cleanPath says more
		return nil, fmt.Errorf("%s: %w", origin, whyNotZip(data, err))
	}
	source.opened = true
	if !listsFirstEntry(r, data) {
		return nil, fmt.Errorf("%s: %w", origin, errTruncated)
	}

	a := &archive{origin: origin, entries: map[string]*zip.File{}}
	for _, entry := range r.File {
		file, err := cleanPath(entry.Name)
		if err == nil {
			err = charge(file, entry.UncompressedSize64)
		}
		if err == nil && !isLitter(file) {
			err = a.add(file, entry)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
	}
	return a, nil
}

// listsFirstEntry reports whether r's directory covers the entry with which the
// data begins. When a zip of zips loses its end, zip.NewReader finds the
// directory of the last inner one and takes that for the whole.
func listsFirstEntry(r *zip.Reader, data []byte) bool {
	const headerSize, nameLengthAt, extraLengthAt = 30, 26, 28
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return true
	}
	start := headerSize + int64(binary.LittleEndian.Uint16(data[nameLengthAt:])) + int64(binary.LittleEndian.Uint16(data[extraLengthAt:]))
	return slices.ContainsFunc(r.File, func(entry *zip.File) bool {
		offset, err := entry.DataOffset()
		return err == nil && offset == start
	})
}

func (a *archive) add(file string, entry *zip.File) error {
	switch mode := entry.Mode(); {
	case mode&fs.ModeSymlink != 0:
		return fmt.Errorf("%q is a symbolic link, which an archive must not hold", file)
	case mode.IsDir(), strings.HasSuffix(entry.Name, `\`):
		return nil
	case !mode.IsRegular(), file == ".":
		return fmt.Errorf("%q is not a regular file", entry.Name)
	case entry.Flags&encryptedFlag != 0:
		return fmt.Errorf("%q is encrypted: make the archive without a password", file)
	case entry.Method != zip.Store && entry.Method != zip.Deflate:
		return fmt.Errorf("%q is compressed by method %d, and only Deflate can be read", file, entry.Method)
	case a.entries[file] != nil:
		return fmt.Errorf("%q is in the archive twice", file)
	}
	a.paths = append(a.paths, file)
	a.entries[file] = entry
	return nil
}

func (a *archive) unpack(file string) ([]byte, error) {
	entry := a.entries[file]
	var data []byte
	r, err := entry.Open()
	if err == nil {
		data, err = readExactly(r, entry.FileInfo().Size())
		err = errors.Join(err, r.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %q is damaged: its content does not match the size and checksum in its header", a.origin, file)
	}
	return data, nil
}

func whyNotZip(data []byte, err error) error {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case errors.Is(err, errTooManyEntries):
		return errTooManyEntries
	case len(data) == 0:
		return errors.New("the file is empty, not a zip archive")
	case starts("PK"):
		return errTruncated
	case starts("\x1F\x8B"):
		return errors.New("this is a gzip file, not a zip archive")
	case starts("version https://git-lfs"):
		return errors.New("this is a Git LFS pointer, not a zip archive: run git lfs pull")
	default:
		return errors.New("this is not a zip archive, as a .bar file must be")
	}
}

// directoryGuard stops zip.NewReader, which loads any number of entries
// whatever count the archive claims, once it is plain that there are too many.
type directoryGuard struct {
	*bytes.Reader
	headers int
	opened  bool
}

func (g *directoryGuard) ReadAt(p []byte, offset int64) (int, error) {
	n, err := g.Reader.ReadAt(p, offset)
	if !g.opened {
		// The end of the file is read twice, so this count is rough. The budget is exact.
		if g.headers += bytes.Count(p[:n], []byte("PK\x01\x02")); g.headers > 2*MaxEntries {
			return 0, errTooManyEntries
		}
	}
	return n, err
}
