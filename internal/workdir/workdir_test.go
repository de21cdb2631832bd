package workdir_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *workdir.Folder {
	t.Helper()
	folder, err := workdir.Open(dir)
	ok(t, err)
	t.Cleanup(func() { folder.Close() })
	return folder
}

func TestAFolderHasOneOwnerAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	if _, err := workdir.Open(dir); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Fatalf("got %v", err)
	}
	ok(t, first.Close())
	open(t, dir)
}

func TestSavingKeepsOnlyTheArchivesInUse(t *testing.T) {
	folder := open(t, t.TempDir())
	var state workdir.State
	var digests []string
	for _, version := range []string{"old", "new"} {
		archive, err := workdir.Pack(bar.Application{Name: "app", Files: map[string][]byte{"f.flow.yaml": []byte(version)}})
		ok(t, err)
		ok(t, folder.Store(archive))
		state.Applications = map[string]workdir.Deployment{"app": {Archive: archive.Digest, StoppedFlows: []string{"f"}}}
		ok(t, folder.Save(state))
		digests = append(digests, archive.Digest)
	}
	loaded, err := folder.Load()
	ok(t, err)
	if diff := cmp.Diff(state.Applications, loaded.Applications); diff != "" {
		t.Error(diff)
	}
	if _, err := folder.Application(digests[0]); err == nil {
		t.Error("the old archive is still there")
	}
	if app, err := folder.Application(digests[1]); err != nil || string(app.Files["f.flow.yaml"]) != "new" {
		t.Errorf("got %v, %v", app, err)
	}
}

func TestAStateThatCannotBeReadIsNotTakenForAnEmptyOne(t *testing.T) {
	dir := t.TempDir()
	folder := open(t, dir)
	for content, want := range map[string]string{
		"":                                  "deployments.json",
		`{"format": 1, "applic`:             "deployments.json",
		`{"format": 2, "applications": []}`: "newer release",
	} {
		ok(t, os.WriteFile(filepath.Join(dir, "state", "deployments.json"), []byte(content), 0o600))
		if _, err := folder.Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestWriteFileShowsNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	ok(t, workdir.WriteFile(filepath.Join(dir, "a"), []byte("old"), 0o600))
	ok(t, workdir.WriteFile(filepath.Join(dir, "a"), []byte("new"), 0o600))
	if err := workdir.WriteFile(filepath.Join(dir, "missing", "b"), nil, 0o600); err == nil || strings.Contains(err.Error(), ".b.") {
		t.Errorf("got %v", err)
	}
	entries, err := os.ReadDir(dir)
	ok(t, err)
	if data, err := os.ReadFile(filepath.Join(dir, "a")); err != nil || string(data) != "new" || len(entries) != 1 {
		t.Errorf("got %q, %v, among %v", data, err, entries)
	}
}
