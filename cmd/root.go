// Package cmd is sub's command line: flags in, exit code out.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote"
)

// The exit codes.
const (
	exitOK          = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitPending     = 3
	exitInterrupted = 130
)

// version is set by the linker in a release.
var version string

// Main runs sub with the given arguments, on this process's streams and
// signals, and returns the exit code.
func Main(args []string) int {
	if status, asked := remote.AnswerAskpass(args, os.Stdout); asked {
		return status
	}
	// Never touched, this takes no memory, and spares a short run most collections of its handshakes' garbage.
	// A higher GOGC would do that too, but multiplies the heap of a large fleet.
	defer runtime.KeepAlive(make([]byte, 8<<20))
	ctx, signals, release := watchSignals()
	defer release()
	return (&cli{console: newConsole(signals.stop), signals: signals}).execute(ctx, args)
}

// cli is one invocation.
type cli struct {
	console app.Console
	signals *signals
	options app.Options
	args    []string
	// running is set once the flags have been accepted.
	running *app.App
}

func (c *cli) execute(ctx context.Context, args []string) int {
	c.args = args
	root := c.newRoot()
	root.SetArgs(args)
	root.SetOut(c.console.Out)
	root.SetErr(c.console.Err)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if c.running == nil {
		if command.Name() == "help" {
			command = root
		}
		app.New(c.console, app.Options{}).Printer.Error(err, "see: "+command.CommandPath()+" --help")
		return exitBadInput
	}
	switch _, bad := errors.AsType[*fleet.InputError](err); {
	case errors.Is(err, fleet.ErrInterrupted) || parallel.Closed(c.console.Stop):
		return exitInterrupted
	case errors.Is(err, app.ErrPending):
		return exitPending
	case errors.Is(err, fleet.ErrFailed):
		return exitFailed
	case bad:
		c.running.Printer.Error(err)
		c.running.Printer.AbortPage(err)
		return exitBadInput
	}
	c.running.Printer.Error(err)
	c.running.Printer.Abort(cmp.Or(map[string]string{"test": "results", "rehearse": "phases"}[command.Name()], "hosts"), err)
	return exitFailed
}

// runs makes a command's function, which is called once its flags are accepted.
func (c *cli) runs(work func(ctx context.Context, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := refuseRepeats(command.Flags(), c.args); err != nil {
			return err
		}
		c.running = app.New(c.console, c.options)
		return work(command.Context(), c.running, args)
	}
}

func (c *cli) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "sub",
		Short: "Build and check servers over SSH, with plain shell",
		Long: `sub builds and checks servers over SSH, with plain shell in one file.

Nothing is installed on a host, and you keep no state: each host records the
steps that have run on it, and a step runs once.`,
		Example: `  sub demo         # a tour, on built-in hosts
  sub init         # write a starter sub.toml
  sub provision    # run what is pending on its hosts`,
		Version: currentVersion(), SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
	}
	root.SetVersionTemplate("sub {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version")
	root.PersistentFlags().StringArrayVarP(&c.options.Files, "file", "f", nil, "the `FILE` to read, in TOML or CUE; several are an estate (default "+fleet.DefaultFile+")")
	_ = root.MarkPersistentFlagFilename("file", "toml", "cue") // the flag exists
	addGroup(root, "Start", c.newDemo(), c.newInit(), c.newAdd())
	addGroup(root, "Try a change", c.newCheck(), c.newCollect(), c.newRender(), c.newRehearse(), c.newPlan())
	addGroup(root, "Change hosts", c.newProvision(), c.newRun(), c.newWatch(), c.newExport())
	addGroup(root, "Look at hosts", c.newStatus(), c.newTest(), c.newQuery(), c.newLogs(), c.newHistory(), c.newDiff(), c.newFetch())
	addGroup(root, "Step in by hand", c.newExec(), c.newResolve(), c.newAdopt())
	root.AddCommand(c.newSchema(), c.newMan())
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(sub completion bash)"
	completion.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh, fish or powershell") }
	for _, shell := range completion.Commands() {
		shell.Example = fmt.Sprintf("  sub completion %s > sub.%[1]s", shell.Name())
	}
	adjustHelp(root)
	return root
}

func currentVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		return build.Main.Version
	}
	return version
}
