package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// A file is one entry of an archive.
type file struct {
	path string // with slashes
	data []byte
	mode fs.FileMode
}

func readDocs() ([]file, error) {
	checkout := os.DirFS(".")
	pages, err := fs.Glob(checkout, "docs/*.md")
	if err != nil {
		return nil, err
	}
	var files []file
	for _, page := range append([]string{"README.md", "CHANGELOG.md"}, pages...) {
		data, err := fs.ReadFile(checkout, page)
		if err != nil {
			return nil, err
		}
		files = append(files, file{page, data, 0o644})
	}
	return files, nil
}

func gzipped(data []byte) ([]byte, error) {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

// tarGzip returns an archive that holds files in the folder dir.
func tarGzip(dir string, files []file, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(dir, f.path), Size: int64(len(f.data)), Mode: int64(f.mode), ModTime: date}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return gzipped(out.Bytes())
}

// zipped is tarGzip for Windows.
func zipped(dir string, files []file, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(dir, f.path), Method: zip.Deflate, Modified: date}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
