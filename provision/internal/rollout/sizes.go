package rollout

import (
	"slices"
	"syscall"

	"github.com/sub/sub/provision/internal/program"
)

// batchSizes is how many hosts each batch takes, of a total, and never more than the largest.
type batchSizes struct {
	batches        []program.Batch
	total, largest int
}

// of counts batches from 0.
func (b batchSizes) of(number int) int { return min(b.asked(number), b.largest) }

// next returns the batch with which a queue begins. It holds hosts of one rank.
func (b batchSizes) next(number int, queue []*entry) []*entry {
	return ofOneRank(queue[:min(b.of(number), len(queue))])
}

func ofOneRank(queue []*entry) []*entry {
	if end := slices.IndexFunc(queue, func(e *entry) bool { return e.rank != queue[0].rank }); end >= 0 {
		return queue[:end]
	}
	return queue
}

// countAlong is count for a queue, which may have several ranks.
func (b batchSizes) countAlong(begun int, queue []*entry) int {
	for len(queue) > 0 {
		same := len(ofOneRank(queue))
		begun, queue = b.count(begun, same), queue[same:]
	}
	return begun
}

// count returns how many batches there are in all, given those begun and the hosts that are left.
func (b batchSizes) count(begun, left int) int {
	for ; left > 0 && begun < len(b.batches); begun++ {
		left -= b.of(begun)
	}
	size := b.of(begun)
	return begun + (max(left, 0)+size-1)/size
}

// asked rounds a percentage down, so that a batch never takes more than was allowed.
func (b batchSizes) asked(number int) int {
	if len(b.batches) == 0 {
		return 1
	}
	batch := b.batches[min(number, len(b.batches)-1)]
	if batch.Percent {
		return max(b.total*batch.Size/100, 1)
	}
	return batch.Size
}

// largestBatch is how many marks this process has the descriptors to hold,
// beside the steps and hooks that are under way.
func (o *Rollout) largestBatch() int {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // else the usual limit
	descriptors := int(min(limit.Cur, 1<<20))
	spare := descriptors - 32 - min(5*o.Parallel, descriptors/2)
	return max(spare/o.Descriptors, 1)
}
