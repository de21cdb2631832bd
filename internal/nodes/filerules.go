package nodes

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/folder"
	"github.com/integrationserver/integrationserver/internal/records"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// fileRules is the folder.Rules of a fileInput.
type fileRules struct {
	dir, archive, quarantine string
	pattern                  string
	options                  records.Options
	decode                   flow.Decoder
	maxSize                  int
}

func (r *fileRules) Folders() (dir, archive, quarantine string) {
	return r.dir, r.archive, r.quarantine
}

// Wants passes over the names that programs give a file while they write it.
func (r *fileRules) Wants(entry fs.DirEntry) bool {
	name := entry.Name()
	matches, _ := filepath.Match(r.pattern, name) // the node has checked the pattern
	temporary := slices.Contains([]string{".tmp", ".part", ".filepart", ".crdownload"}, strings.ToLower(filepath.Ext(name)))
	return matches && !entry.IsDir() && name[0] != '.' && !strings.HasPrefix(name, "~$") && !temporary
}

func (r *fileRules) Split(f *folder.File, content io.Reader) (folder.Records, error) {
	options := r.options
	options.Name, options.MaxSize = f.Name, r.maxSize
	reader, err := records.NewReader(content, options)
	if err != nil {
		return nil, err
	}
	var number uint64
	return func() ([]byte, message.Headers, error) {
		data, err := reader.Next()
		if err == nil && reader.IsWhole() && r.decode != nil { // other records are UTF-8 already
			data, _, err = r.decode(data, nil)
		}
		number++
		return data, message.Headers{"File-Name": {transport.HeaderText(f.Name)}, "File-Record": {strconv.FormatUint(number, 10)}}, err
	}, nil
}

// PutAway moves a file to the archive or the quarantine, under a name that is free.
func (r *fileRules) PutAway(f *folder.File) error {
	to := r.archive
	if f.Fault != nil {
		to = r.quarantine
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	name := f.Name
	if _, err := os.Lstat(filepath.Join(to, name)); err == nil || len(name) > 200 {
		name = fmt.Sprintf("%s-%.50s", f.ID, f.Name)
	}
	if f.Fault != nil {
		if err := f.Explain(to, name); err != nil {
			return err
		}
	}
	return os.Rename(f.Path, filepath.Join(to, name))
}
