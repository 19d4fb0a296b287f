// Package parallel works through a list with a bounded number of goroutines, and
// lets such work be stopped.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Map calls work for every item, at most limit at a time, starting them in
// order. The results keep the order of the items.
func Map[Item, Result any](limit int, items []Item, work func(Item) Result) []Result {
	results := make([]Result, len(items))
	each(limit, len(items), func(i int) { results[i] = work(items[i]) })
	return results
}

// Each is Map for work that has no result.
func Each[Item any](limit int, items []Item, work func(Item)) {
	each(limit, len(items), func(i int) { work(items[i]) })
}

func each(limit, count int, work func(int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(max(limit, 1), count) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}
