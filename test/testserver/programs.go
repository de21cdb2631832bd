package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// findProgram returns the path of a server's program, with links resolved so
// that its companions can be found beside it.
func findProgram(name, debianPackage string) (string, error) {
	for _, folder := range programFolders() {
		path, err := exec.LookPath(filepath.Join(folder, name))
		if err != nil || !filepath.IsAbs(path) {
			continue
		}
		if path, err = filepath.EvalSymlinks(path); err == nil && serverCanReach(path) {
			return path, nil
		}
	}
	return "", missingError{name, "Debian package " + debianPackage}
}

// programFolders lists PATH, then the places where packages keep servers off it.
func programFolders() []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		folders = append(folders, filepath.Join(conda, "bin"), filepath.Join(conda, "Library", "bin"))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin",
		"/usr/sbin", "/usr/bin", "/usr/libexec", "/usr/local/sbin", "/usr/local/bin",
		"/opt/homebrew/bin", "/opt/homebrew/opt/postgresql*/bin", "/opt/homebrew/opt/mariadb*/bin",
		"/usr/local/opt/postgresql*/bin", "/usr/local/opt/mariadb*/bin",
		"/home/linuxbrew/.linuxbrew/bin", "/opt/conda/bin",
	} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		slices.Reverse(matches)              // the newest version first
		folders = append(folders, matches...)
	}
	return folders
}

// Kcat returns the path of kcat, a Kafka client that shares no code with ours.
func Kcat(t testing.TB) string {
	t.Helper()
	path, err := findProgram("kcat", "kcat")
	require(t, err)
	return path
}
