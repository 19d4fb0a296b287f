package lockfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	lf "github.com/sub/sub/lockfile"
)

func FuzzTaskMark(f *testing.F) {
	f.Add("roles/a b%\n.toml", "task ../a b\ntask a .files")
	f.Add("", "runner b 1 2 ann now run\ntask patch 2026-12 %zz")
	f.Fuzz(func(t *testing.T, file, text string) {
		mark := lf.TaskMark{Task: lf.Task{Name: "patch", ID: "2026-12"}, File: file}
		assert.Equal(t, mark, lf.ParseTaskMark(mark.Line()+"\n"+text))
		if found := lf.ParseTaskMark(text); !found.IsZero() {
			assert.True(t, lf.ValidName(found.Name) && lf.ValidName(found.ID), "its folder could be anywhere")
		}
	})
}

func TestWhoseMarkIsInWhoseWay(t *testing.T) {
	own, first, second := lf.Task{}, lf.Task{Name: "t", ID: "1"}, lf.Task{Name: "t", ID: "2"}
	marked := func(by lf.Task, alive bool) lf.Ledger {
		return lf.Ledger{Mark: &lf.Holder{Alive: alive, Run: "other"}, MarkedBy: lf.TaskMark{Task: by}}
	}
	inLayer := &lf.LayerTask{TaskMark: lf.TaskMark{Task: second}}
	markedTwice := marked(first, false)
	markedTwice.LayerTask = inLayer
	for name, c := range map[string]struct {
		ledger lf.Ledger
		run    lf.Task
		want   lf.Reason
	}{
		"no mark":                          {lf.Ledger{}, first, ""},
		"the same id":                      {marked(first, false), first, ""},
		"the same id, at work":             {marked(first, true), first, lf.Busy},
		"another id":                       {marked(first, false), second, lf.Unfinished},
		"a task's, for a provision":        {marked(first, false), own, lf.Unfinished},
		"a provision's, for a task":        {marked(own, false), first, lf.Unfinished},
		"another layer's task":             {lf.Ledger{LayerTask: inLayer}, own, lf.Unfinished},
		"that, on a host that has its own": {markedTwice, first, ""},
		"an interrupted step of the file":  {lf.Ledger{Turn: lf.Turn{Open: &lf.Attempt{Step: "a"}}}, first, lf.Interrupted},
	} {
		ledger := &c.ledger
		ledger.Generation = "g"
		if !c.run.IsZero() {
			ledger = new(lf.Ledger).Within(ledger, c.run)
		}
		assert.Equal(t, c.want, lf.Decide(lf.Wanted{Generation: "g", Task: c.run}, ledger).Reason, name)
	}
}
