// Command image packs sub-controller's binaries as an OCI image archive, which it prints.
// It needs no base image and no network, and the same binaries give the same bytes.
//
//	image VERSION CPU=BINARY...
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	program = "sub-controller"
	// user is a number, since only then can the kubelet tell that it is not root.
	user = "65532:65532"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: image VERSION CPU=BINARY... >ARCHIVE")
		os.Exit(2)
	}
	if err := pack(os.Stdout, os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func pack(to io.Writer, version string, binaries []string) error {
	var index v1.ImageIndex = empty.Index
	for _, each := range binaries {
		cpu, path, _ := strings.Cut(each, "=")
		platform := v1.Platform{OS: "linux", Architecture: cpu}
		image, err := imageOf(path, platform, version)
		if err != nil {
			return fmt.Errorf("%s: %w", each, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	dir, err := os.MkdirTemp("", "sub")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// The archive has one entry, which holds all the platforms, so that a tool need not be told which to copy.
	tagged := v1.Descriptor{Annotations: map[string]string{"org.opencontainers.image.ref.name": version}}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: tagged})); err != nil {
		return err
	}
	return archive(to, os.DirFS(dir))
}

func imageOf(binary string, platform v1.Platform, version string) (v1.Image, error) {
	layer, err := layerOf(binary)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: user, Entrypoint: []string{"/" + program}, Labels: map[string]string{"org.opencontainers.image.version": version}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// layerOf holds the binary, and a folder for temporary files.
func layerOf(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	files := tar.NewWriter(&packed)
	if err := errors.Join(add(files, program, 0o755, content), add(files, "tmp/", 0o1777, nil), files.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// archive is tar's AddFS, less the times, owners and modes, which differ between builds.
func archive(to io.Writer, folder fs.FS) error {
	files := tar.NewWriter(to)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		} else if entry.IsDir() {
			return add(files, name+"/", 0o755, nil)
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		return add(files, name, 0o644, content)
	})
	return errors.Join(err, files.Close())
}

// add makes a folder of a name that ends in a slash.
func add(files *tar.Writer, name string, mode int64, content []byte) error {
	if err := files.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := files.Write(content)
	return err
}
