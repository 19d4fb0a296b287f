package world

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sub/sub/cmd"
	"github.com/sub/sub/test/stories/internal/site"
)

// Operator runs sub in its Folder.
type Operator struct {
	Folder

	machine *Machine
	sources map[string]site.Source
}

// Result is how a command ended.
type Result struct {
	Exit           int
	Stdout, Stderr string
}

// Publish makes the folder and the environment what is written.
func (o *Operator) Publish(written site.Written) (err error) {
	for name, old := range o.sources {
		if written.Sources[name] != old {
			err = errors.Join(err, o.Remove(name))
			_ = os.Remove(filepath.Dir(o.Path(name))) // only if it is now empty
		}
	}
	for name, source := range written.Sources {
		mode := fs.FileMode(0o644)
		if source.Private {
			mode = 0o600
		}
		if o.sources[name] != source {
			err = errors.Join(err, o.Write(name, source.Text, mode))
		}
	}
	o.sources = written.Sources

	path := o.machine.path("bin")
	if written.OpenSSH {
		path += ":" + o.machine.path("openssh")
	}
	os.Clearenv()
	err = errors.Join(err, os.Chdir(string(o.Folder)), os.Setenv("PATH", path), os.Setenv("HOME", string(o.Folder)), os.Setenv("TMPDIR", o.machine.dir))
	for name, value := range written.Env {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// Sub runs the command line within this process.
func (o *Operator) Sub(args []string) (Result, error) {
	output := Folder(o.machine.dir)
	stdin, err0 := os.Open(os.DevNull)
	stdout, err1 := os.Create(output.Path("stdout"))
	stderr, err2 := os.Create(output.Path("stderr"))
	if err := errors.Join(err0, err1, err2); err != nil {
		return Result{}, err
	}
	defer func(stdin, stdout, stderr *os.File) { os.Stdin, os.Stdout, os.Stderr = stdin, stdout, stderr }(os.Stdin, os.Stdout, os.Stderr)
	os.Stdin, os.Stdout, os.Stderr = stdin, stdout, stderr
	exit := cmd.Main(args)
	return Result{Exit: exit, Stdout: output.Read("stdout"), Stderr: output.Read("stderr")}, errors.Join(stdin.Close(), stdout.Close(), stderr.Close())
}

// RunScript runs an exported script on a host, as its account would at the console.
func (o *Operator) RunScript(host *Host, script string) (Result, error) {
	if err := o.Write("exported.sh", script, 0o600); err != nil {
		return Result{}, err
	}
	shell := exec.CommandContext(context.Background(), "/bin/sh", o.Path("exported.sh"))
	shell.Dir, shell.Env = string(host.Folder), []string{"HOME=" + string(host.Folder), "PATH=" + os.Getenv("PATH")}
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Minute
	printed, err := shell.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return Result{}, err
	}
	return Result{Exit: shell.ProcessState.ExitCode(), Stderr: string(printed)}, nil
}
