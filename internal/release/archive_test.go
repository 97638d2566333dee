package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var (
	sampleFiles = []file{{"bin/run", []byte("abc"), 0o755}}
	sampleDate  = time.Date(2024, 1, 2, 3, 4, 6, 0, time.UTC)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func checkEntry(t *testing.T, name string, info fs.FileInfo, content io.Reader) {
	t.Helper()
	data := must(io.ReadAll(content))
	if name != "top/bin/run" || info.Mode() != 0o755 || !info.ModTime().Equal(sampleDate) || string(data) != "abc" {
		t.Errorf("got %s %v %v %q", name, info.Mode(), info.ModTime(), data)
	}
}

func TestTarGzip(t *testing.T) {
	archive := must(tarGzip("top", sampleFiles, sampleDate))
	r := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive))))
	header := must(r.Next())
	checkEntry(t, header.Name, header.FileInfo(), r)
}

func TestZipped(t *testing.T) {
	archive := must(zipped("top", sampleFiles, sampleDate))
	entry := must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))).File[0]
	checkEntry(t, entry.Name, entry.FileInfo(), must(entry.Open()))
}

func TestWriteChecksums(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.zip"), []byte("abc"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := writeChecksums(dir); err != nil {
		t.Fatal(err)
	}
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  a.zip\n"
	if got := must(os.ReadFile(filepath.Join(dir, "SHA256SUMS"))); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
