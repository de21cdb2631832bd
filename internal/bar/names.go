package bar

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameLength = 128
	maxPathLength = 1024
)

var (
	windowsDevice = regexp.MustCompile(`^(?i:con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
	driveLetter   = regexp.MustCompile(`^[A-Za-z]:`)
)

// CheckName reports why name cannot be an application's name, or a flow's. A good name is
// safe as a file name on Linux, macOS and Windows, as a command's argument, and
// in "APP/FLOW#node.property".
func CheckName(name string) error {
	bad := strings.IndexFunc(name, func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(`/\:*?"<>|#`, r)
	})
	switch {
	case name == "":
		return errors.New("the name must not be empty")
	case len(name) > maxNameLength:
		return fmt.Errorf("the name %.20q... is longer than the limit of %d bytes", name, maxNameLength)
	case bad >= 0:
		r, _ := utf8.DecodeRuneInString(name[bad:])
		return fmt.Errorf("the name %q must not contain %q", name, r)
	case strings.ContainsAny(name[:1], ". -"):
		return fmt.Errorf("the name %q must not start with a dot, a space or a hyphen", name)
	case hasSuffix(name, ".", " "):
		return fmt.Errorf("the name %q must not end with a dot or a space", name)
	case windowsDevice.MatchString(name):
		return fmt.Errorf("the name %q is reserved on Windows", name)
	}
	return nil
}

// cleanPath returns an entry's name with forward slashes, or why it is not safe.
func cleanPath(name string) (string, error) {
	slashed := strings.ReplaceAll(name, `\`, "/")
	clean := path.Clean(slashed)
	switch {
	case len(name) > maxPathLength:
		return "", fmt.Errorf("the path %.40q... is longer than the limit of %d bytes", name, maxPathLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", fmt.Errorf("the path %q contains a control character", name)
	case path.IsAbs(clean), driveLetter.MatchString(clean):
		return "", fmt.Errorf("the path %q is absolute, so it escapes its folder", name)
	case slices.Contains(strings.Split(slashed, "/"), ".."):
		return "", fmt.Errorf(`the path %q contains "..", so it can escape its folder`, name)
	}
	return clean, nil
}

// isLitter reports whether a path is one that macOS adds to the zips it makes.
func isLitter(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool {
		return name == "__MACOSX" || name == ".DS_Store" || strings.HasPrefix(name, "._")
	})
}

// isHidden reports whether a file or folder is one that file managers do not show.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"__macosx", "thumbs.db", "desktop.ini"}, strings.ToLower(name))
}

// isLeftover reports whether a file was left by an editor, or is an archive built in the folder.
func isLeftover(name string) bool {
	return strings.HasPrefix(name, "#") || strings.HasPrefix(name, "~$") ||
		hasSuffix(strings.ToLower(name), "~", ".swp", ".swo", ".bak", ".orig", ".rej", ".tmp", ".bar")
}
