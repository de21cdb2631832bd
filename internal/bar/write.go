package bar

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

const (
	xmlDeclaration  = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"
	emptyOverrides  = xmlDeclaration + "<Broker/>\n"
	emptyDescriptor = xmlDeclaration +
		`<ns2:applicationDescriptor xmlns="http://com.ibm.etools.mft.descriptor.base" xmlns:ns2="http://com.ibm.etools.mft.descriptor.application">` +
		"<references/></ns2:applicationDescriptor>\n"
)

// Write writes an archive. Its bytes depend only on the applications' names and
// files. An application that lacks a descriptor or META-INF/broker.xml is given
// an empty one. Nothing is written if [Read] would refuse the result.
func Write(w io.Writer, apps []Application) error {
	version := fmt.Appendf(nil, "%d\n", formatVersion)
	apps, err := complete(apps, budget{entries: 1, bytes: uint64(len(version))})
	if err != nil {
		return err
	}
	outer := zip.NewWriter(w)
	if err := writeFile(outer, versionFile, version); err != nil {
		return err
	}
	for _, app := range apps {
		if err := writeApplication(outer, app); err != nil {
			return err
		}
	}
	return outer.Close()
}

// complete returns the applications as they will be read back, having checked them.
func complete(apps []Application, contents budget) ([]Application, error) {
	if len(apps) == 0 {
		return nil, errors.New("an archive needs at least one application")
	}
	if err := checkNames(apps); err != nil {
		return nil, err
	}
	apps = slices.SortedFunc(slices.Values(apps), byName)
	for i, app := range apps {
		files := map[string][]byte{overridesFile: []byte(emptyOverrides)}
		maps.Copy(files, app.Files)
		maps.DeleteFunc(files, func(file string, _ []byte) bool { return isLitter(file) })
		if !slices.ContainsFunc(slices.Collect(maps.Keys(files)), isDescriptor) {
			files[descriptorFile] = []byte(emptyDescriptor)
		}
		if err := checkFiles(files, &contents); err != nil {
			return nil, fmt.Errorf("%s: %w", app.origin(), err)
		}
		apps[i].Files = files
	}
	return apps, nil
}

func checkFiles(files map[string][]byte, contents *budget) error {
	if err := contents.add(0); err != nil { // the .appzip itself
		return err
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		clean, err := cleanPath(file)
		if err != nil {
			return err
		}
		if clean != file || clean == "." {
			return fmt.Errorf("the path %q would not be read back as it is: rename the file", file)
		}
		if err := contents.add(uint64(len(files[file]))); err != nil {
			return err
		}
	}
	return nil
}

func writeApplication(outer *zip.Writer, app Application) error {
	w, err := create(outer, app.Name+applicationSuffix)
	if err != nil {
		return err
	}
	inner := zip.NewWriter(w)
	for _, file := range slices.Sorted(maps.Keys(app.Files)) {
		if err := writeFile(inner, file, app.Files[file]); err != nil {
			return err
		}
	}
	return inner.Close()
}

func writeFile(z *zip.Writer, name string, data []byte) error {
	w, err := create(z, name)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// create gives every entry the same time and mode. Even a zip is deflated,
// because Java's stream reader refuses a stored entry whose size comes after it.
func create(z *zip.Writer, name string) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)}
	header.SetMode(0o644)
	return z.CreateHeader(header)
}
