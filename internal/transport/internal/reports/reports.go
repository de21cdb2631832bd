// Package reports keeps a broker's reports of lost messages on disk.
// Each has a folder, which the user deletes to clear it.
package reports

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	reportsDir = "damaged"
	reportFile = "report.json"
)

// Save stores a report under a broker's folder, in place of any with the same name.
// It returns the report with its time and its own folder.
func Save(dir, name string, damage transport.Damage) (transport.Damage, error) {
	damage.Found, damage.Folder = time.Now(), filepath.Join(dir, reportsDir, name)
	data, err := json.MarshalIndent(damage, "", "  ")
	if err != nil {
		return damage, err
	}
	if err := os.MkdirAll(damage.Folder, 0o700); err != nil {
		return damage, err
	}
	return damage, atomicfile.Write(damage.Folder, reportFile, data, 0o600)
}

// Find returns the report with a name, which is empty if there is none.
func Find(dir, name string) transport.Damage {
	damage, _ := read(filepath.Join(dir, reportsDir, name))
	return damage
}

func read(folder string) (damage transport.Damage, found bool) {
	data, _ := os.ReadFile(filepath.Join(folder, reportFile))
	if json.Unmarshal(data, &damage) != nil {
		return transport.Damage{}, false
	}
	damage.Folder = folder // it may have been moved
	return damage, true
}

// List returns those that nobody has deleted, oldest first.
func List(dir string) []transport.Damage {
	var all []transport.Damage
	entries, _ := os.ReadDir(filepath.Join(dir, reportsDir)) // it is made with the first report
	for _, entry := range entries {
		if damage, found := read(filepath.Join(dir, reportsDir, entry.Name())); found {
			all = append(all, damage)
		}
	}
	slices.SortFunc(all, func(a, b transport.Damage) int { return a.Found.Compare(b.Found) })
	return all
}
