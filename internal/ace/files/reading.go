package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var fileReadLocation = kit.MustLocation("$LocalEnvironment/File/Read")

// reading is a message at a FileRead.
type reading struct {
	*fileReader
	c     *flow.Context
	m     *message.Message
	trees *kit.Trees

	// file has the pattern for a name until one is found. wild is what that matched.
	file found
	wild string
	size int64
	// record is the last one read, and archived is where the file has gone.
	record   record
	archived target
	// terminal is where the message leaves, and reason is why if that is noMatch.
	terminal, reason string
}

func (r *reading) source() (target, error) {
	from, err := r.target(r.c, r.trees, r.Directory, r.Pattern)
	if err == nil && r.Substitute {
		var wild string
		wild, err = textAt(r.trees, wildcardMatch)
		from.name = filled(from.name, wild)
	}
	if err != nil {
		return from, err
	}
	return from, checkName(from.name)
}

// visit does all that needs the directory. One that is missing has no file.
func (r *reading) visit() error {
	root, err := os.OpenRoot(r.file.directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	if r.Action != keep {
		unlock, err := lockDirectory(r.c.Context(), r.file.directory)
		if err != nil {
			return err
		}
		defer unlock()
	}
	dir := directory{root}
	if exists, err := r.find(dir); !exists || err != nil {
		return err
	}
	if r.terminal != finishFile {
		if err := r.read(dir); err != nil || r.record.end < r.size {
			return err
		}
	}
	return r.dispose()
}

// find settles which file is meant.
func (r *reading) find(dir directory) (exists bool, err error) {
	if strings.ContainsAny(r.file.name, "*?") {
		if exists, err = r.match(dir); !exists {
			return false, err
		}
	}
	info, err := dir.file(r.file.name)
	if info != nil {
		r.file.modified = info.ModTime()
	}
	return info != nil, err
}

func (r *reading) match(dir directory) (exists bool, err error) {
	text := r.file.name
	wanted, err := parsePattern(text)
	if err != nil {
		return false, err
	}
	entries, err := os.ReadDir(dir.Name())
	for _, entry := range entries {
		wild, matches := wanted.match(entry.Name())
		if !matches || entry.IsDir() {
			continue
		}
		if exists {
			return false, fmt.Errorf("more than one file matches %s: %q and %q", dir.path(text), r.file.name, entry.Name())
		}
		r.file.name, r.wild, exists = entry.Name(), wild, true
	}
	return exists, err
}

// read goes through the records until one is selected.
func (r *reading) read(dir directory) error {
	offset, err := countAt(r.trees, r.OffsetAt)
	if err != nil {
		return err
	}
	length, err := countAt(r.trees, r.LengthAt)
	if err != nil {
		return err
	}
	content, err := dir.Open(r.file.name)
	if err != nil {
		return err
	}
	defer content.Close()
	if r.size, err = content.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	r.record, r.reason = record{offset: offset, end: offset}, "NoData"
	if offset >= r.size && (offset > 0 || r.Records != wholeFile) {
		return nil
	}
	records := r.detection
	if length > 0 {
		records.Length = int(length)
	}
	reader := records.reader(r.file.name, io.NewSectionReader(content, offset, r.size-offset), offset, r.c.Resources().MaxMessageSize)
	for r.reason = "NoRecord"; r.terminal == noMatch; {
		next, err := reader.next()
		if errors.Is(err, io.EOF) {
			r.record.end = r.size
			return nil
		}
		if r.record = next; err == nil {
			err = r.consider()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// consider makes the message that the record would give, and selects that if it is the one.
func (r *reading) consider() (err error) {
	if err := cmp.Or(r.c.Context().Err(), r.startOutput()); err != nil {
		return err
	}
	if r.trees.Result, err = r.root(r.c, r.record.data, r.Domain.Format()); err != nil {
		return err
	}
	if err := r.parseNow(r.c, r.trees.Result); err != nil {
		return err
	}
	placed, err := r.place()
	selected := true
	if r.selects != nil && err == nil {
		if err = r.describe(); err == nil {
			selected, err = r.selects.Holds(r.c.Context(), r.trees)
		}
	}
	if !selected || err != nil {
		return err
	}
	if r.terminal = flow.Out; !placed {
		return fmt.Errorf("%s: record %d has nothing at the resultDataLocation %s", r.file.name, r.record.number, r.ResultAt)
	}
	return nil
}

// startOutput forgets what has been done to the trees.
func (r *reading) startOutput() error {
	if r.trees = kit.TreesOf(r.c, r.m); r.CopyLocal {
		return nil
	}
	shared, err := r.trees.Input(kit.LocalEnvironment)
	r.trees.Replace(kit.LocalEnvironment, shared)
	return err
}

// place puts the wanted part of the record in the output, and reports whether it has that.
func (r *reading) place() (bool, error) {
	if r.ResultAt.Tree == kit.ResultRoot && r.ResultAt.IsWhole() && r.OutputAt.Tree == kit.Root && r.OutputAt.IsWhole() {
		r.trees.Replace(kit.Root, r.trees.Result)
		return true, nil
	}
	result, err := r.ResultAt.Find(r.trees)
	if result == nil {
		return false, err
	}
	return true, r.OutputAt.Set(r.trees, result)
}

// describe sets LocalEnvironment.File.Read.
func (r *reading) describe() error {
	e, err := fileReadLocation.Make(r.trees)
	if err != nil {
		return err
	}
	e.Clear()
	r.file.describe(e)
	if r.terminal != finishFile {
		e.AddField("Offset", value.Int(r.record.offset))
		e.AddField("NextRecordOffset", value.Int(r.record.end))
		e.AddField("EndOfFile", value.Bool(r.record.end >= r.size))
		e.AddField("RecordNumber", value.Int(r.record.number))
		r.record.describeContent(e)
	}
	if r.terminal == noMatch {
		e.AddField("NoMatchReason", value.Text(r.reason))
	}
	if r.archived.name != "" {
		archive := e.AddField("Archive", value.Value{})
		archive.AddField("Directory", value.Text(r.archived.directory))
		archive.AddField("Name", value.Text(r.archived.name))
	}
	return nil
}
