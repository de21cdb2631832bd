package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/folder"
)

// action is what WrittenDestination says was done.
type action string

const (
	created  action = "Create"
	replaced action = "Replace"
	appended action = "Append"
	// nothingOpen is the answer to a message at EOD that finds no file to move.
	nothingOpen action = "Finish"
)

// writing is a FileOutput's turn at a file, in a directory that is locked. Whether the file is open is kept on the disk alone,
// so nodes and instances can share one, and it is carried on after a restart, as FileInput's records are.
type writing struct {
	node *fileOutput
	directory
	name  string
	begun time.Time
	// origin tells a whole file that this message has written before from another's.
	origin string
	// again is set if the file that has the name is such a one.
	again bool
}

func (w writing) appends() bool { return w.node.Mode == "append" }

func (w writing) isStaged() bool { return w.node.WriteMode == "writeInTransit" }

// token is a file that exists while this one is open. It has the records, if they are staged.
func (w writing) token() string {
	if w.isStaged() {
		return filepath.Join(transitFolder, w.name)
	}
	return filepath.Join(folder.WorkFolder, "open", w.name)
}

// add writes a record, and finishes the file if that is all of it.
func (w writing) add(record []byte) (action, error) {
	existing, err := w.file(w.name)
	if err != nil {
		return "", err
	}
	token, err := w.file(w.token())
	if err != nil {
		return "", err
	}
	isWhole := w.node.Records == wholeFile
	w.again = isWhole && existing != nil && !w.appends() && atomicfile.Origin(w.path(w.name)) == w.origin
	isOpen := !isWhole && token != nil && (w.isStaged() || existing != nil)
	if w.node.Records == delimited && w.node.isInfix() && (isOpen || w.appends() && existing != nil && existing.Size() > 0) {
		record = slices.Concat(w.node.delimiter(), record)
	}
	content := bytes.NewReader(record)
	switch {
	case w.isStaged() && !isWhole:
		return appended, w.extend(w.token(), content, false)
	case w.isStaged() && !w.appends():
		if err := w.extend(w.token(), content, true); err != nil {
			return "", err
		}
		atomicfile.SetOrigin(w.path(w.token()), w.origin)
		return w.moveIn()
	case isOpen:
		return appended, w.extend(w.name, content, false)
	}
	done, err := w.makeWay()
	if err == nil {
		err = w.extend(w.name, content, !w.appends())
	}
	if err == nil && isWhole && !w.appends() {
		atomicfile.SetOrigin(w.path(w.name), w.origin)
	}
	if err != nil || isWhole {
		return done, err
	}
	return appended, w.extend(w.token(), bytes.NewReader(nil), true)
}

// finish closes a file, if it is open.
func (w writing) finish() (action, error) {
	if token, err := w.file(w.token()); token == nil || w.node.Records == wholeFile {
		return nothingOpen, err
	}
	if !w.isStaged() {
		return nothingOpen, w.Remove(w.token())
	}
	return w.moveIn()
}

// moveIn gives the staged records their place. After an error they are still staged.
func (w writing) moveIn() (action, error) {
	done, err := w.makeWay()
	if err != nil {
		return "", err
	}
	if done != appended {
		return done, w.move(w.token(), w.name)
	}
	staged, err := w.Open(w.token())
	if err != nil {
		return "", err
	}
	if err := errors.Join(w.extend(w.name, staged, false), staged.Close()); err != nil {
		return "", err
	}
	return done, w.Remove(w.token())
}

// makeWay applies the outputMode to a file that has the name already, and says what writing will then amount to.
func (w writing) makeWay() (action, error) {
	switch existing, err := w.file(w.name); {
	case existing == nil:
		return created, err
	case w.appends():
		return appended, nil
	case w.node.Mode == "createOrReplace", w.again:
		return replaced, nil
	case w.node.Mode == "create":
		return "", fmt.Errorf("%s exists already, and outputMode is create", w.path(w.name))
	}
	archived := filepath.Join(archiveFolder, w.node.Mode.name(w.name, w.begun))
	if _, err := w.Lstat(archived); !errors.Is(err, fs.ErrNotExist) && !w.node.Replace {
		return "", cmp.Or(err, duplicateArchive(w.path(archived)))
	}
	return replaced, w.move(w.name, archived)
}
