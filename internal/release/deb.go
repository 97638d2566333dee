package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// nfpm is run by version, which keeps its libraries out of go.mod.
const nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0"

//go:embed nfpm.yaml
var nfpmConfig []byte

func (r *release) writeDeb(target, goarch string, files []file) error {
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	}
	stage := filepath.Join(r.scratch, "deb-"+goarch)
	for _, f := range append([]file{{"nfpm.yaml", nfpmConfig, 0o644}}, files...) {
		if strings.HasPrefix(f.path, "man/") {
			f.path += ".gz"
			if f.data, err = gzipped(f.data); err != nil {
				return err
			}
		}
		path := filepath.Join(stage, f.path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.data, f.mode)); err != nil {
			return err
		}
	}
	env := []string{"VERSION=" + r.version, "ARCH=" + goarch, fmt.Sprint("SOURCE_DATE_EPOCH=", r.date.Unix())}
	return runGo(stage, env, "run", nfpm, "package", "--packager", "deb", "--target", target)
}
