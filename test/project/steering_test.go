package project

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
)

// A header that the server gives a meaning to must be one that no HTTP client can set.
func TestEveryHeaderOfOursIsKnownToSteer(t *testing.T) {
	declared := regexp.MustCompile(`(?m)^(?:const |\t)\w+ += "([A-Z][a-z]+(?:-[A-Z][a-z]*)+)"$`)
	ofHTTP := []string{"Content-Type", "Content-Encoding", "Idempotency-Key", "Retry-After"}
	sources, found := os.DirFS("../../internal"), 0
	err := fs.WalkDir(sources, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(sources, path)
		for _, match := range declared.FindAllStringSubmatch(string(text), -1) {
			found++
			name := match[1]
			if !transport.Steers(name) && !strings.HasPrefix(name, httpin.OwnPrefix) && !slices.Contains(ofHTTP, name) {
				t.Errorf("%s declares the header %s, which transport.Steers does not know", path, name)
			}
		}
		return err
	})
	if err != nil || found < 20 {
		t.Errorf("found %d headers: %v", found, err)
	}
}
