package bar

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Read returns the applications in an archive, in order of name. The name is
// the archive's, for messages.
//
// A plain zip of an application's folder, or of a folder of them, is read as
// [Load] would read that folder. If its flows lie at the top, the application
// is named after the archive.
func Read(name string, data []byte) ([]Application, error) {
	if len(data) > maxPacked {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	var contents budget
	var packed uint64
	outer, err := openArchive(name, data, func(file string, size uint64) error {
		if !isApplicationZip(file) {
			return contents.add(size)
		}
		// What it holds is counted when it is opened.
		if size > maxPacked-packed {
			return errTooLarge
		}
		packed += size
		return contents.add(0)
	})
	if err != nil {
		return nil, err
	}
	if err := checkVersion(outer); err != nil {
		return nil, err
	}

	var apps []Application
	if slices.ContainsFunc(outer.paths, isApplicationZip) {
		apps, err = readApplicationZips(outer, &contents)
	} else {
		apps, err = readPlainZip(outer)
	}
	if err == nil {
		err = checkNames(apps)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(apps, byName)
	return apps, nil
}

func byName(a, b Application) int { return cmp.Compare(a.Name, b.Name) }

func isApplicationZip(file string) bool {
	return strings.EqualFold(path.Ext(file), applicationSuffix)
}

// belongsBesideApplications reports whether a file is an application, or means
// nothing to a deployment: what ACE's tools and file managers leave behind.
func belongsBesideApplications(file string) bool {
	switch strings.ToLower(strings.TrimPrefix(file, "META-INF/")) {
	case "format-version", "manifest.mf", "service.log", "user.log", "bar-refresh.links":
		return true
	}
	return isApplicationZip(file) || slices.ContainsFunc(strings.Split(file, "/"), isHidden)
}

func stem(file string) string {
	return strings.TrimSuffix(path.Base(file), path.Ext(file))
}

func checkVersion(a *archive) error {
	if a.entries[versionFile] == nil {
		return nil
	}
	data, err := a.unpack(versionFile)
	if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(string(bytes.TrimSpace(data))); {
	case err != nil || version < 1:
		return fmt.Errorf("%s: %s does not hold a version number", a.origin, versionFile)
	case version > formatVersion:
		return fmt.Errorf("%s: the archive has format version %d, and this program reads up to version %d: upgrade it, or package the application again with this one", a.origin, version, formatVersion)
	}
	return nil
}

// refuseStrays names what lies beside the applications and would not be deployed.
func refuseStrays(outer *archive) error {
	strays := slices.DeleteFunc(slices.Clone(outer.paths), belongsBesideApplications)
	if slices.Equal(strays, []string{overridesFile}) { // ACE's tools can leave one that sets nothing
		data, err := outer.unpack(overridesFile)
		if err != nil {
			return err
		}
		if set, problems := (Application{Files: map[string][]byte{overridesFile: data}}).Overrides(); len(set)+len(problems) == 0 {
			return nil
		}
	}
	if len(strays) > 0 {
		return fmt.Errorf("%s: only applications can be deployed, and beside them %s", outer.origin, summarise(strays))
	}
	return nil
}

// readApplicationZips opens them all before it unpacks any, so that an archive
// past a limit is refused quickly.
func readApplicationZips(outer *archive, contents *budget) ([]Application, error) {
	if err := refuseStrays(outer); err != nil {
		return nil, err
	}
	var apps []Application
	var zips []*archive
	for _, file := range outer.paths {
		if !isApplicationZip(file) {
			continue
		}
		data, err := outer.unpack(file)
		if err != nil {
			return nil, err
		}
		inner, err := openArchive(outer.origin+"!"+file, data, func(_ string, size uint64) error { return contents.add(size) })
		if err != nil {
			return nil, err
		}
		zips = append(zips, inner)
		apps = append(apps, Application{Name: stem(file), Origin: inner.origin, Files: map[string][]byte{}})
	}
	for i, inner := range zips {
		for _, file := range inner.paths {
			var err error
			if apps[i].Files[file], err = inner.unpack(file); err != nil {
				return nil, err
			}
		}
	}
	return apps, nil
}

func readPlainZip(a *archive) ([]Application, error) {
	files := slices.DeleteFunc(slices.Clone(a.paths), func(file string) bool {
		return slices.ContainsFunc(strings.Split(file, "/"), isHidden) || isLeftover(path.Base(file))
	})
	if !slices.ContainsFunc(files, marksApplication) {
		return nil, fmt.Errorf("%s holds no application (a NAME.appzip, or a folder with a NAME.flow.yaml): %s", a.origin, summarise(a.paths))
	}
	top := sharedFolder(files)
	for i := range files {
		files[i] = files[i][len(top):]
	}
	folders := applicationFolders(files)
	if err := refuseUnowned(folders, files); err != nil {
		return nil, fmt.Errorf("%s: %w", a.origin, err)
	}
	apps := make([]Application, len(folders))
	for i, folder := range folders {
		dir := path.Join(top, folder)
		apps[i] = Application{Name: path.Base(dir), Origin: a.origin + "!" + dir, Files: map[string][]byte{}}
		if dir == "." {
			apps[i].Name, apps[i].Origin = stem(strings.ReplaceAll(a.origin, `\`, "/")), a.origin
		}
	}
	for _, file := range files {
		if i, within, ok := owner(folders, file); ok {
			var err error
			if apps[i].Files[within], err = a.unpack(top + file); err != nil {
				return nil, err
			}
		}
	}
	return apps, nil
}

// sharedFolder returns the deepest folder that holds all the files, with its final slash, or "".
func sharedFolder(files []string) string {
	shared, _ := path.Split(files[0])
	for _, file := range files {
		for !strings.HasPrefix(file, shared) {
			shared, _ = path.Split(strings.TrimSuffix(shared, "/"))
		}
	}
	return shared
}

// summarise says what an archive holds that is no application.
func summarise(files []string) string {
	const most = 5
	if len(files) == 0 {
		return "it is empty"
	}
	var shown []string
	for _, file := range slices.Sorted(slices.Values(files))[:min(len(files), most)] {
		switch strings.ToLower(path.Ext(file)) {
		case ".shlibzip", ".libzip":
			file += " (a library)"
		case ".policyxml":
			file += " (a policy)"
		case ".cmf":
			file += " (a compiled flow outside any application)"
		case ".bar", ".zip":
			file += " (another archive: unpack this one first)"
		default:
			if marksApplication(file) && !isDescriptor(path.Base(file)) {
				file += " (a flow outside any application)"
			}
		}
		shown = append(shown, file)
	}
	summary := "it holds " + strings.Join(shown, ", ")
	if len(files) > most {
		summary += fmt.Sprintf(" and %d more", len(files)-most)
	}
	return summary
}
