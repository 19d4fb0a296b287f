package fleet_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision"
)

func estateOf(files map[string]string) (*fleet.Estate, error) {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fleet.LoadEstate([]string{"sub.toml"}, fleet.LoadOptions{FS: tree, Confined: true})
}

const anyHost = "collect = [{ type = 'gen/list', hosts = ['a.example.org'] }]\n"

func TestWhichFilesAnEstateHas(t *testing.T) {
	for list, want := range map[string]string{
		`"*.toml"`:                       "base.toml db.toml web.toml",
		`"web.toml", "./web.toml"`:       "base.toml web.toml",
		`"more/*.toml", "db.toml"`:       "more/b.toml more/a.toml db.toml",
		`"more/[b]*", "*/deep/*.toml"`:   "more/b.toml more/deep/c.toml",
		`"nested.txt", "sub.toml"`:       "db.toml",
		`"mor/*.toml"`:                   `sub.toml:1: files: "mor/*.toml": no file matches it`,
		`"more/**/*.toml"`:               "one level of folders only",
		`"more/[.toml"`:                  "is no pattern",
		`"sub.toml"`:                     "lists no file but estates",
		``:                               "files is empty",
		`"bad/one.toml", "bad/two.toml"`: "test, rehearse, estate\nbad/two.toml:1: unknown key",
	} {
		estate, err := estateOf(map[string]string{
			"sub.toml": "estate.files = [" + list + "]", "nested.txt": "estate.files = ['db.toml']", ".#web.toml": "an editor's lock",
			"base.toml": header + "layer = 'base'", "web.toml": anyHost + header + "requires = ['base.toml']", "db.toml": anyHost,
			"more/a.toml": "collect = [{ type = 'gen/sub', path = 'b.toml' }]", "more/b.toml": anyHost, "more/deep/c.toml": anyHost,
			"bad/one.toml": "x = 1", "bad/two.toml": "y = 1",
		})
		if err != nil {
			assert.ErrorContains(t, err, want, list)
		} else {
			assert.Equal(t, want, strings.Join(lists.Map(estate.Files(), (*fleet.File).Path), " "), list)
		}
	}
}

func TestCheckJudgesNamesOverTheEstate(t *testing.T) {
	files := map[string]string{
		"sub.toml":  "estate.files = ['web.toml']",
		"base.toml": header + `layer = "base"` + "\n" + `cmds = [{ name = "a", cmd = "true", when = '"web" in host.groups' }]`,
	}
	for group, isKnown := range map[string]bool{"web": true, "www": false} {
		files["web.toml"] = strings.Replace(anyHost, " }", ", groups = ['"+group+"'] }", 1) + header + "requires = ['base.toml']"
		estate, err := estateOf(files)
		require.NoError(t, err)
		_, err = estate.Check(t.Context(), fleet.CheckOptions{})
		assert.Equal(t, isKnown, err == nil, "%s: %v", group, err)
	}
}

func TestAProgramRunsAnEstateAndATask(t *testing.T) {
	_, options := startHosts(t, "a", "b")
	estate, err := estateOf(map[string]string{
		"sub.toml":  "estate.files = ['web.toml']",
		"base.toml": header + "layer = 'base'\ncmds = [{ name = 'a', cmd = 'touch base' }]",
		"web.toml":  header + "requires = ['base.toml']\ncmds = [{ name = 'b', cmd = 'test -e base' }]\n[task.t]\ncmds = [{ name = 'c', cmd = 'test $SUB_HOST = a' }]",
	})
	require.NoError(t, err)
	all, err := estate.Open(t.Context(), options)
	require.NoError(t, err)
	built, err := all.Provision(t.Context(), fleet.StepOptions{})
	require.NoError(t, err)
	assert.Regexp(t, `^{"files":\[{"file":"base.toml","hosts":.*},{"file":"web.toml","hosts":`, inJSON(t, built))

	run, err := open(t, estate.Files()[1], options).Run(t.Context(), fleet.RunOptions{Task: "t"})
	require.ErrorIs(t, err, fleet.ErrFailed)
	status, err := all.Status(t.Context(), fleet.StepOptions{})
	require.ErrorIs(t, err, fleet.ErrFailed)
	assert.Equal(t, provision.OK, status.Hosts[0].Results[1].Status)
	remedy := status.Files[1].Troubles()[0].Remedy
	assert.Equal(t, fleet.FinishTask, remedy.Action)
	assert.Equal(t, run.Task, remedy.Task)

	require.NoError(t, all.Close())
	_, err = all.Plan(t.Context(), fleet.StepOptions{})
	assert.Error(t, err)
}

func TestAnEstateThatWasNeverMadeIsAnError(t *testing.T) {
	var input *fleet.InputError
	for _, estate := range []*fleet.Estate{nil, {}} {
		_, err := estate.Open(t.Context(), fleet.Options{})
		assert.ErrorAs(t, err, &input)
		_, err = estate.Check(t.Context(), fleet.CheckOptions{})
		assert.ErrorAs(t, err, &input)
	}
	for _, all := range []*fleet.Fleets{nil, {}} {
		_, err := all.Status(t.Context(), fleet.StepOptions{})
		assert.ErrorAs(t, err, &input)
		assert.Empty(t, all.Hosts().Files)
		assert.NoError(t, all.Close())
	}
}

func TestMistakesInATask(t *testing.T) {
	const step = "cmds = [{ name = 'a', cmd = 'true' }]\n"
	for text, want := range map[string]string{
		"[task.t]\n" + step:                                            "sub.toml:1: task t runs on the hosts of a generation",
		header + "[task.t]\ncmds = []":                                 "sub.toml:4: task t has no steps",
		header + "[task.'a b']\n" + step:                               "sub.toml:4: ",
		header + "[task.t]\n" + step + "[task.T]\n" + step:             "sub.toml:6: the task name T is taken by t",
		header + "[task.t]\n" + step + "order = 'host.nope'":           "sub.toml:6: task t: order: ",
		header + "[[task.t.cmds]]\nname='a'\ncmd=':'\nrepeatable=true": "sub.toml:7: step a of task t cannot be repeatable",
	} {
		_, err := estateOf(map[string]string{"sub.toml": text})
		assert.ErrorContains(t, err, want, text)
	}
}
