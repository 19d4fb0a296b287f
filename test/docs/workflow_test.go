package docs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func workflowText(t *testing.T) string {
	t.Helper()
	blocks := readPage(t, "docs/howto/run-in-ci.md").blocks()
	at := slices.IndexFunc(blocks, func(b block) bool { return b.language == "yaml" })
	require.NotEqual(t, -1, at, "the page has no workflow")
	return blocks[at].text
}

type workflowStep struct {
	Name, Uses, Run string
	With, Env       map[string]string
}

func workflowSteps(t *testing.T) (steps []workflowStep) {
	t.Helper()
	var workflow struct {
		Jobs map[string]struct{ Steps []workflowStep }
	}
	require.NoError(t, yaml.Unmarshal([]byte(workflowText(t)), &workflow))
	for _, job := range workflow.Jobs {
		steps = append(steps, job.Steps...)
	}
	return steps
}

func TestTheWorkflowPassesActionlint(t *testing.T) {
	actionlint := filepath.Join(lab.NeedRelease(t, "actionlint", "1.7.12"), "actionlint")
	op := harness.NewOperator(t)
	op.StartProgram(actionlint, "-shellcheck", lab.Need(t, "shellcheck"), op.Write("sub.yml", workflowText(t))).Exits(0)
}

func TestEveryCheckoutOfTheWorkflowIsWhole(t *testing.T) {
	checkouts := slices.DeleteFunc(workflowSteps(t), func(s workflowStep) bool { return !strings.HasPrefix(s.Uses, "actions/checkout") })
	require.Len(t, checkouts, 3)
	for _, each := range checkouts {
		assert.Subset(t, each.With, map[string]string{"fetch-depth": "0", "submodules": "recursive"})
	}
}

// mockGH answers a query from the file that the path's last part names, and notes any other call.
const mockGH = `#!/bin/sh
case $* in
*--jq*) while [ "$2" != --jq ]; do shift; done; exec jq -r "$3" "$RUNNER_TEMP/${1##*/}.json" ;;
*) echo "$*" >>"$RUNNER_TEMP/calls" ;;
esac`

// runOnGitHub runs the step of that name for the commit "abc" of pull request 7, and requires an exit code.
func runOnGitHub(t *testing.T, name string, code int, files map[string]string) harness.Folder {
	t.Helper()
	lab.Need(t, "jq")
	steps := workflowSteps(t)
	step := steps[slices.IndexFunc(steps, func(s workflowStep) bool { return s.Name == name })]
	op := harness.NewOperator(t)
	require.NoError(t, os.Chmod(op.Write("bin/gh", mockGH), 0o755))
	for file, text := range files {
		op.Write(file, text)
	}
	op.With("PATH="+op.Path("bin")+":"+os.Getenv("PATH"), "RUNNER_TEMP="+op.Dir, "GITHUB_REPOSITORY=o/r", "GITHUB_SHA=abc", "PLANNED=abc", "NUMBER=7", "MARKER="+step.Env["MARKER"]).
		StartProgram(lab.Need(t, "bash"), "-eo", "pipefail", "-c", step.Run).Exits(code)
	return op.Folder
}

func TestTheWorkflowEditsOnlyItsOwnComment(t *testing.T) {
	const (
		own      = `{"id": 1, "user": {"login": "github-actions[bot]"}, "body": "<!-- sub plan -->\nold"}`
		coverage = `{"id": 2, "user": {"login": "github-actions[bot]"}, "body": "Coverage is 80%"}`
		quoted   = `{"id": 3, "user": {"login": "reviewer"}, "body": "<!-- sub plan -->\nold"}`
	)
	for name, c := range map[string]struct{ head, comments, call string }{
		"the first plan":       {"abc", coverage + "," + quoted, "api --silent repos/o/r/issues/7/comments --field body=@comment.md\n"},
		"a later one":          {"abc", own + "," + coverage + "," + quoted, "api --silent --method PATCH repos/o/r/issues/comments/1 --field body=@comment.md\n"},
		"an old commit's plan": {"def", own, ""},
	} {
		t.Run(name, func(t *testing.T) {
			temp := runOnGitHub(t, "Comment", 0, map[string]string{"plan.md": "the plan\n", "7.json": `{"head": {"sha": "` + c.head + `"}}`, "comments.json": "[" + c.comments + "]"})
			assert.Equal(t, c.call, temp.Read("calls"))
			if c.call != "" {
				assert.Equal(t, "<!-- sub plan -->\nthe plan\n", temp.Read("comment.md"))
			}
		})
	}
}

func TestTheWorkflowReRunsOnlyTheLatestMerge(t *testing.T) {
	runOnGitHub(t, "Refuse to re-run an old merge", 0, map[string]string{"main.json": `{"sha": "abc"}`})
	runOnGitHub(t, "Refuse to re-run an old merge", 1, map[string]string{"main.json": `{"sha": "def"}`})
}
