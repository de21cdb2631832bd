package kafka

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Working folders hold files of this name and form, so neither may change.
func TestAStoredBookmarkOpens(t *testing.T) {
	store := bookmarks{dir: t.TempDir()}
	path := filepath.Join(store.dir, "IN-490210218ce31491.json")
	stored := `{"topic": "IN", "group": "g", "topicId": "01", "offsets": {"2": {"epoch": 3, "offset": 40}}}`
	if err := os.WriteFile(path, []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	mark, err := store.load("IN", "g")
	if err != nil || mark == nil || mark.at(2) != (kgo.EpochOffset{Epoch: 3, Offset: 40}) {
		t.Fatalf("got %+v, %v", mark, err)
	}

	if err := os.Truncate(path, 20); err != nil {
		t.Fatal(err)
	}
	if _, err := store.load("IN", "g"); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a damaged one gives %v", err)
	}
}
