package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
)

// refuseRepeats refuses a flag that holds one value and is given two, of which the second would hide the first.
func refuseRepeats(flags *pflag.FlagSet, args []string) error {
	var repeat error
	given := map[*pflag.Flag]string{}
	again := pflag.NewFlagSet("", pflag.ContinueOnError)
	again.AddFlagSet(flags)
	_ = again.ParseAll(args, func(flag *pflag.Flag, value string) error { // they have been parsed once; this sets nothing
		_, holdsMany := flag.Value.(pflag.SliceValue)
		if earlier, twice := given[flag]; twice && earlier != value && !holdsMany {
			name := "--" + flag.Name
			if flag.Shorthand != "" {
				name = "-" + flag.Shorthand
			}
			repeat = fmt.Errorf("%s takes one value, and is given both %.80q and %.80q; leave one out, or run the command once for each", name, earlier, value)
		}
		given[flag] = value
		return nil
	})
	return repeat
}

func (c *cli) addVarFlag(command *cobra.Command) {
	command.Flags().StringArrayVar(&c.options.Vars, "var", nil, "set a var, as `NAME=VALUE`; wins over the file and the hosts' own")
}

// addHostFlags adds the flags of a command that chooses hosts, and logs in to them.
func (c *cli) addHostFlags(command *cobra.Command, moreFormats ...report.Format) {
	c.addChoiceFlags(command)
	c.addLoginFlags(command)
	c.addOutputFlags(command, moreFormats...)
}

func (c *cli) addChoiceFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&c.options.Limit, "limit", "l", nil, "act only on these `HOSTS`: names, globs, group:NAME or @file, between commas; !ITEM leaves out")
	flags.StringArrayVar(&c.options.Where, "where", nil, "act only on the hosts for which this `EXPR` holds, written as a test is")
	c.addInventoryFlags(command)
}

func (c *cli) addInventoryFlags(command *cobra.Command) {
	command.Flags().StringArrayVarP(&c.options.Hosts, "hosts", "H", nil, "use these `HOSTS` instead of the inventory")
	c.addVarFlag(command)
}

func (c *cli) addLoginFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Func("parallel", "work on `N` hosts at once (default: the file's, or 64)", func(text string) (err error) {
		if c.options.Parallel, err = strconv.Atoi(text); err != nil || c.options.Parallel < 1 {
			return errors.New("it must be a number above 0")
		}
		return nil
	})
	flags.Func("wait", "keep trying machines that are still booting for this `DURATION`, such as 5m", func(text string) (err error) {
		if c.options.Wait, err = time.ParseDuration(text); err != nil || c.options.Wait < 0 {
			return errors.New("it must be a duration such as 5m, or 0")
		}
		c.options.NoWait = c.options.Wait == 0
		return nil
	})
	flags.BoolVar(&c.options.AcceptNew, "accept-new", false, "add the keys of unknown hosts to known_hosts")
	flags.BoolVar(&c.options.AskSudoPass, "ask-sudo-pass", false, "ask for sudo's password (or set SUB_SUDO_PASSWORD)")
}

func (c *cli) addOutputFlags(command *cobra.Command, moreFormats ...report.Format) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&c.options.Verbose, "verbose", "v", false, "stream the steps' output, and say why hosts were dropped")

	var formats []string
	for _, format := range append([]report.Format{report.Text, report.JSON}, moreFormats...) {
		formats = append(formats, string(format))
	}
	choice := strings.Join(formats, ", ")
	flags.Func("format", "print results in this `FORMAT`: "+choice, func(text string) error {
		c.options.Format = report.Format(text)
		if !slices.Contains(formats, text) {
			return fmt.Errorf("it must be one of %s", choice)
		}
		return nil
	})
	completeFlag(command, "format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// addThroughFlag refuses an empty value, which would mean every step.
func (c *cli) addThroughFlag(command *cobra.Command, through *string) {
	command.Flags().Func("through", "stop after this `STEP`", required(through))
	completeFlag(command, "through", c.completeFrom((*fleet.File).Steps))
}

func required(value *string) func(string) error {
	return func(text string) error {
		*value = text
		if text == "" {
			return errors.New("it cannot be empty")
		}
		return nil
	}
}

func (c *cli) addStepFlags(command *cobra.Command, steps *fleet.StepOptions) {
	c.addThroughFlag(command, &steps.Through)
	command.Flags().StringArrayVar(&steps.Rerun, "rerun", nil, "run this repeatable `STEP` though nothing has changed")
	completeFlag(command, "rerun", c.completeFrom((*fleet.File).Steps))
	command.Flags().BoolVar(&steps.Claim, "claim", false, "build blank hosts, even if the file has claim = false")
	command.Flags().BoolVar(&steps.WithRequired, "with-required", false, "do the files that this one requires first, on the same hosts")
	addRolloutFlags(command, &steps.Batches, &steps.Allow)
}

func addNoteFlag(command *cobra.Command, note *string) {
	command.Flags().StringVar(note, "note", "", "say why, in this `TEXT` of up to 2000 bytes, which sub history shows")
}

func addBatchesFlag(command *cobra.Command, batches *[]string) {
	command.Flags().StringArrayVar(batches, "batches", nil, "roll out in batches of these `SIZES`, such as 1,25%, instead of the file's")
}

func addRolloutFlags(command *cobra.Command, batches, allow *[]string) {
	addBatchesFlag(command, batches)
	command.Flags().StringArrayVar(allow, "allow", nil, "go on where a host would be refused for this `REASON`: "+strings.Join(option.Allowances, ", "))
	completeFlag(command, "allow", cobra.FixedCompletions(option.Allowances, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(name, complete) // the flag has just been made
}

// completeFrom offers names from the file, less those already given. Reading
// the file runs nothing in it.
func (c *cli) completeFrom(names func(*fleet.File) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var all []string
		for _, file := range app.New(c.console, c.options).LoadAll() {
			all = append(all, names(file)...)
		}
		return slices.DeleteFunc(lists.Distinct(all), func(name string) bool {
			return slices.Contains(given, name) || !strings.HasPrefix(name, start)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
