// Package standin runs containers in the place of hosts, through the command line of podman or docker.
package standin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/remote"
)

// Engine is the program that runs containers.
type Engine string

// The engines.
const (
	Podman Engine = "podman"
	Docker Engine = "docker"
)

// FindEngine returns the one that is wanted or, for "", the first that is installed.
func FindEngine(wanted Engine) (Engine, error) {
	for _, engine := range []Engine{Podman, Docker} {
		if _, err := exec.LookPath(string(engine)); err == nil && (wanted == "" || wanted == engine) {
			return engine, nil
		}
	}
	if wanted != "" {
		return "", fmt.Errorf("%s is not on PATH; install it, or choose the other engine", wanted)
	}
	return "", errors.New("a rehearsal needs podman or docker, and neither is on PATH; install one, as with: sudo apt-get install podman")
}

// Image is one that the engine has.
type Image struct {
	Name, ID string
	// volumes are the folders that it keeps out of its containers' own files.
	volumes map[string]struct{}
}

// MissingImageError says that the engine works, and lacks an image.
type MissingImageError struct {
	Engine Engine
	Name   string
}

func (e *MissingImageError) Error() string {
	return fmt.Sprintf("%s has no image %s, and sub fetches none; build it, or run: %s", e.Engine, e.Name, remote.Quote(string(e.Engine), "pull", e.Name))
}

// Image looks for one among those that the engine has already.
func (e Engine) Image(ctx context.Context, name string) (Image, error) {
	printed, err := e.run(ctx, "image", "inspect", "--", name)
	if err != nil {
		if _, broken := e.run(ctx, "images", "--quiet"); broken != nil {
			return Image{}, fmt.Errorf("%w\na rehearsal needs an engine that works for this account; see what is wrong with: %s info", broken, e)
		}
		return Image{}, &MissingImageError{e, name}
	}
	var found []struct {
		ID     string
		Config struct{ Volumes map[string]struct{} }
	}
	if err := json.Unmarshal([]byte(printed), &found); err != nil || len(found) != 1 {
		return Image{}, fmt.Errorf("cannot read what %s says of the image %s", e, name)
	}
	return Image{name, found[0].ID, found[0].Config.Volumes}, nil
}

// patience is how long the engine may take over one thing.
const patience = 5 * time.Minute

func (e Engine) run(ctx context.Context, args ...string) (string, error) {
	return e.feed(ctx, nil, args...)
}

func (e Engine) feed(ctx context.Context, input io.Reader, args ...string) (string, error) {
	output, err := local.Command{Args: append([]string{string(e)}, args...), Stdin: input, Timeout: patience}.Output(ctx)
	if err != nil {
		return "", fmt.Errorf("%s %s %w", e, args[0], err)
	}
	return string(output.Stdout), nil
}

// list returns the words that a command prints.
func (e Engine) list(ctx context.Context, args ...string) ([]string, error) {
	printed, err := e.run(ctx, args...)
	return strings.Fields(printed), err
}

// only returns the flags if this is the engine that has them.
func (e Engine) only(owner Engine, flags ...string) []string {
	if e != owner {
		return nil
	}
	return flags
}

// attachment is the engine's client, attached to a container's first process. It ends when the container stops.
type attachment struct {
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr *buffer.Tail
	ended  chan struct{}
	// detach ends the client, and leaves the container alone.
	detach context.CancelFunc
}

func (e Engine) attach(args ...string) (*attachment, error) {
	ctx, cancel := context.WithCancel(context.Background())
	client := local.Program(ctx, string(e), args...)
	client.SysProcAttr, client.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second // Ctrl-C is for sub alone
	fromStdout, stdout := io.Pipe()
	a := &attachment{stdout: bufio.NewReader(fromStdout), stderr: buffer.NewTail(4 << 10), ended: make(chan struct{})}
	a.detach = func() {
		cancel()
		_ = fromStdout.Close()
		<-a.ended
	}
	client.Stdout, client.Stderr = stdout, a.stderr
	var err error
	if a.stdin, err = client.StdinPipe(); err == nil {
		err = client.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("cannot start %s: %w", e, err)
	}
	go func() {
		_ = client.Wait() // whoever reads sees the end, and stderr has the cause
		_ = stdout.Close()
		close(a.ended)
	}()
	return a, nil
}

// awaitReady returns the lines that the container prints before "ready".
func (a *attachment) awaitReady() (lines []string, err error) {
	defer time.AfterFunc(patience, a.detach).Stop()
	for {
		line, err := a.stdout.ReadString('\n')
		if err != nil {
			return nil, errors.New(strings.TrimSpace("it did not start\n" + a.stderr.String()))
		} else if line == "ready\n" {
			return lines, nil
		}
		lines = append(lines, strings.TrimSpace(line))
	}
}
